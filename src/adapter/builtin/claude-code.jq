# Claude Code's trace export.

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
def args: .attributes["tool_input"] | strings | if startswith("[TOOL INPUT") then after("]\n") else . end;
def result: first(event("tool.output") | .output // .content);

def model: .attributes["model"] // .attributes["gen_ai.request.model"];
def request_id: .attributes["request_id"] // .attributes["gen_ai.response.id"];

def placeholders: ["<REDACTED>"];
def capture_hint: "set OTEL_LOG_TOOL_DETAILS=1 and OTEL_LOG_TOOL_CONTENT=1; only detailed tracing puts tool_input on spans";
