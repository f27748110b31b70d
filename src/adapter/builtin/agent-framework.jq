# Microsoft Agent Framework. It strips some arguments from tool spans, so they are taken from
# the model's request for that call.

def is_tool:
  (.scope == "agent_framework" or .attributes["agent_framework.function.invocation.duration"] != null)
  and operation == "execute_tool";
# Some containers have no scope.
def is_model: (.scope == "agent_framework" or .scope == "") and operation == "chat";

def args: .attributes["gen_ai.tool.call.arguments"] | if . == "None" then {} else . end;
def args_in_request: true;

def stripped: ["options", "tools", "session", "tool_choice", "conversation_id", "chat_options", "response_format"];
def omitted_args: if . == null or . == "" then {} else decode end | pick_keys(stripped);

def capture_hint: "set ENABLE_SENSITIVE_DATA=true";
