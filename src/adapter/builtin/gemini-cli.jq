# Gemini CLI's trace export. Its logs and session files are in gemini-cli-session.

def is_tool: operation == "tool_call";
def is_model: operation == "llm_call";
def is_agent: operation | . == "agent_call" or . == "user_prompt";

def name: .attributes["gen_ai.tool.name"];
def call_id: .attributes["gen_ai.tool.call_id"];
# The input is the whole request, with ids that differ from run to run.
def args: .attributes["gen_ai.input.messages"];
def unwrap_args: .args // .request.args;
def result: .attributes["gen_ai.output.messages"];
# The span is OK whatever happened, and a command that fails is even a success. A long output is cut,
# so that only its head can be read.
def status:
  if operation == "tool_call" and (.attributes["gen_ai.output.messages"] | decode
    | if type == "object" then .status == "error" or .status == "cancelled" or .response.data.isError == true
      else type == "string" and (startswith("{\"status\":\"error\"") or startswith("{\"status\":\"cancelled\"")) end)
  then "error" else null end;

def model: .attributes["gen_ai.request.model"];
def prompt: .attributes["gen_ai.input.messages"];
def reply: .attributes["gen_ai.output.messages"];

def span_events:
  if .attributes["gen_ai.conversation.id"] != null
  then [{kind: "session", id: .attributes["gen_ai.conversation.id"], source: "traces", marks_end: is_model},
        # A model is shown every result, so a session's last span is a request.
        if is_model then {kind: "end", time: .end_ns} elif is_tool then {kind: "prompt", time: .start_ns} else {} end]
  else null end;

def placeholders: ["...[TRUNCATED: original length "];
def capture_hint: "set telemetry.traces to true in the settings";
