# OpenTelemetry GenAI and MCP: Pydantic AI, AutoGen, Semantic Kernel, Vercel AI SDK 7 and others.

def is_tool:
  (.attributes["gen_ai.tool.name"] // .attributes["gen_ai.tool.call.id"] // .attributes["gen_ai.tool.call.arguments"]) != null
  and (operation == "execute_tool" or (operation == null and .attributes["gen_ai.tool.name"] != null));
# The convention requires a name. A span that says nothing else of its call can be neither compared nor ignored.
def is_unnamed_call: operation == "execute_tool";
def is_model: operation | . == "chat" or . == "generate_content" or . == "text_completion";
def is_agent: operation | . == "invoke_agent" or . == "invoke_workflow";

def name: .attributes["gen_ai.tool.name"] // (.name | after("execute_tool "));
def call_id: .attributes["gen_ai.tool.call.id"];
def args: .attributes["gen_ai.tool.call.arguments"];
def result: .attributes["gen_ai.tool.call.result"];

def model: .attributes["gen_ai.request.model"] // .attributes["gen_ai.response.model"];
def request_id: .attributes["gen_ai.response.id"];
# The messages are in attributes, in one event, or in an event each.
def details($key): [event("gen_ai.client.inference.operation.details")[$key] | strings, arrays][0];
def event_body: .attributes | (.["gen_ai.event.content"] | decode) // .;
def as_message($role): {role: $role, id, content: (.content | decode), tool_calls: (.tool_calls | decode)};
# Most of a prompt is in these, and only an answer that passes for the user's message needs decoding.
def as_plain_message($role):
  {role: $role, id, content: (.content | if $role == "user" and (mentions("toolResult") or mentions("tool_result")) then decode else . end)};
def prompt_events:
  .events[]
  | if .name == "gen_ai.user.message" then event_body | as_plain_message("user")
    elif .name == "gen_ai.assistant.message" then event_body | as_message("assistant")
    elif .name == "gen_ai.tool.message" then event_body | as_plain_message("tool")
    elif .name == "gen_ai.content.prompt" then .attributes["gen_ai.prompt"] | decode
    else empty end;
def reply_events:
  .events[]
  | if .name == "gen_ai.choice" then
      event_body | (.message // . | decode) | if type == "object" then . else {content: .} end
      | select((.content // .tool_calls) != null) | as_message("assistant")
    elif .name == "gen_ai.content.completion" then .attributes["gen_ai.completion"] | decode
    else empty end;
def prompt:
  .attributes["gen_ai.input.messages"] // if .events != [] then details("gen_ai.input.messages") // [prompt_events] else null end;
def reply:
  .attributes["gen_ai.output.messages"] // if .events != [] then details("gen_ai.output.messages") // [reply_events] else null end;
# Other producers fill an agent's input with all that followed it.
def resumes:
  (.scope == "gen_ai" or .scope == "agent_framework") and operation == "invoke_agent"
  and (.attributes["gen_ai.input.messages"] | ends_with_answer);
def transcript: .attributes["pydantic_ai.all_messages"] // .attributes["gen_ai.output.messages"];
def offered: .attributes["gen_ai.tool.definitions"];
def awaits_tools:
  (.attributes["gen_ai.response.finish_reasons"] | is_tool_use)
  or (.attributes["gen_ai.output.messages"]
      | mentions("tool_")
        and (mentions("\"finish_reason\":\"tool_") or mentions("\"finish_reason\": \"tool_")
             # The reason comes last, so a cut takes it away.
             or (mentions("\"tool_call\"") and (decode | type == "string"))
             # The instrumentation of OpenAI Agents records a reply's calls as Python text.
             or mentions("'tool_calls': [{")));

def capture_hint: "set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY (true in older instrumentations); "
  + "Pydantic AI has include_content=True, the Vercel AI SDK recordInputs, and Semantic Kernel "
  + "SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS_SENSITIVE=true; AutoGen and MCP SDKs record none";
