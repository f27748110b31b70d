# Pydantic AI. Calls and messages are here for instrumentation versions 1 and 2; later ones follow genai.

def is_tool: .attributes["tool_arguments"] != null or .name == "running tool";
def is_model: (.attributes["events"] // .attributes["model_request_parameters"]) != null and operation == "chat";
def is_agent: .name == "agent run" or .attributes["pydantic_ai.new_message_index"] != null;

def name: .attributes["gen_ai.tool.name"];
def call_id: .attributes["gen_ai.tool.call.id"];
def args: .attributes["tool_arguments"];
def result: .attributes["tool_response"];

def is_choice: .["event.name"] == "gen_ai.choice";
def prompt: if .attributes["events"] != null then [.attributes["events"] | decode | .[]? | select(is_choice | not)] else null end;
def reply: if .attributes["events"] != null then [.attributes["events"] | decode | .[]? | select(is_choice)] else null end;

# Logfire scrubs values that look sensitive.
def placeholders: ["[Scrubbed due to "];
def capture_hint: "pass InstrumentationSettings(include_content=True)";

# The rest holds for every version.
def is_paused:
  .attributes["pydantic_ai.tool.deferral.name"] != null
  or raised("pydantic_ai.exceptions.ApprovalRequired") or raised("pydantic_ai.exceptions.CallDeferred");
def decisions: event("pydantic_ai.approval.decision");
def rejected:
  if .events != [] then [decisions | select(.["pydantic_ai.approval.approved"] == false) | .["gen_ai.tool.call.id"]] else null end;
# A new prompt joins the answers that end the old messages, so the model sees one turn.
def last_old_parts:
  .attributes["pydantic_ai.new_message_index"] as $index | select($index > 0)
  | .attributes["pydantic_ai.all_messages"] | decode | arrays | .[$index - 1].parts[]?;
def resumes:
  .attributes["pydantic_ai.new_message_index"] != null
  and [decisions, (last_old_parts | select(.type == "tool_call" or .type == "tool_call_response"))] != [];
def refusals: ["The tool call was denied.", "Unknown tool name: ", "Tool not executed - ", "Output tool not used - "];
def request_kinds:
  .attributes["model_request_parameters"]
  | if mentions("output_tools") and (mentions("\"output_tools\":[]") | not) then {output: [decode | .output_tools[]?.name]} else null end;
