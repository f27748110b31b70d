# Google Agent Development Kit.

def legacy_args: .attributes["gcp.vertex.agent.tool_call_args"];
def legacy_result: .attributes["gcp.vertex.agent.tool_response"];

def is_tool: (.attributes["gcp.vertex.agent.event_id"] // legacy_args) != null and (operation == "execute_tool" or legacy_args != null);
def is_model: .attributes["gcp.vertex.agent.invocation_id"] != null and (.name == "call_llm" or operation == "generate_content");
# Parallel calls get one more span, which stands for no call.
def is_ignored: .name == "execute_tool (merged)" or .name == "execute_tool (merged tools)";

def name: .attributes["gen_ai.tool.name"];
def args: .attributes["gen_ai.tool.call.arguments"] // legacy_args;
# Hidden content is written as {}. A real call without arguments still has a result.
def args_state:
  if .attributes["gen_ai.tool.call.arguments"] == null and legacy_args == "{}" and (legacy_result // "{}") == "{}"
  then "redacted" else null end;
def result: .attributes["gen_ai.tool.call.result"] // (legacy_result | if . == "{}" then null else . end);

def is_paused:
  (.attributes["gcp.vertex.agent.event_id"] // legacy_args) != null and (result | mentions("This tool call requires confirmation"));

def prompt: .attributes["gcp.vertex.agent.llm_request"];
def reply: .attributes["gcp.vertex.agent.llm_response"];

def placeholders: ["<not serializable>"];
def capture_hint: "set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY, "
  + "or ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true with the legacy schema";
