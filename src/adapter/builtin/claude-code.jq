# Claude Code's trace export. Its logs and session files are in claude-code-session.

def is_tool: .name == "claude_code.tool";
def is_model: .name == "claude_code.llm_request";
def is_agent: .name == "claude_code.interaction";
def is_ignored: .name == "claude_code.tool.execution" or .name == "claude_code.tool.blocked_on_user";
# The tool span stays unset: a failure or a refusal is on a child.
def fails_parent:
  (.name == "claude_code.tool.execution" and (.status.code == 2 or (.attributes["success"] | . == false or . == "false")))
  or (.name == "claude_code.tool.blocked_on_user" and .attributes["decision"] == "reject");

def name: .attributes["tool_name"];
def call_id: .attributes["tool_use_id"] // .attributes["gen_ai.tool.call.id"];
# `file_path` and `full_command` are only some of the arguments, so they cannot stand for them.
def args: .attributes["tool_input"] | if type == "string" and startswith("[TOOL INPUT") then after("]\n") else . end;
def args_state: if .attributes["tool_input_truncated"] | . == true or . == "true" then "unparsed" else null end;
def result: first(event("tool.output") | .output // .content);

def model: .attributes["model"] // .attributes["gen_ai.request.model"];
def request_id: .attributes["request_id"] // .attributes["gen_ai.response.id"];
def input_tokens: .attributes["gen_ai.usage.input_tokens"] // .attributes["input_tokens"];
def output_tokens: .attributes["gen_ai.usage.output_tokens"] // .attributes["output_tokens"];
def awaits_tools: .attributes["stop_reason"] == "tool_use" or .attributes["response.has_tool_call"] == true;

def span_events:
  if .attributes["session.id"] != null then
    [{kind: "session", id: .attributes["session.id"], source: "traces"},
     {kind: "number", of: "prompts", number: .attributes["interaction.sequence"], from: 1},
     # A call's outcome is on a child, whose link is in common.
     if is_tool then {kind: "link", id: "call", after: .span_id} else {} end]
  else null end;

def placeholders: ["<REDACTED>"];
def capture_hint: 
  "set OTEL_LOGS_EXPORTER=otlp and OTEL_LOG_TOOL_DETAILS=1, and read the logs or the session file along with the traces";
