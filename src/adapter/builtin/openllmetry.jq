# OpenLLMetry (Traceloop): its decorators, and its LangChain, OpenAI and OpenAI Agents instrumentation.

def span_kind: .attributes["traceloop.span.kind"];
def is_tool: span_kind == "tool";
def is_model: .attributes["llm.request.type"] | . == "chat" or . == "completion";
def is_agent: span_kind | . == "agent" or . == "workflow";

def name: .attributes["gen_ai.tool.name"] // .attributes["traceloop.entity.name"];
def call_id: .attributes["gen_ai.tool.call.id"] // .attributes["traceloop.association.properties.lc_tool_call_id"];
def agent: .attributes["traceloop.association.properties.lc_agent_name"];
def args: .attributes["traceloop.entity.input"] // .attributes["gen_ai.tool.call.arguments"];
# The LangChain wrapper holds random ids beside the arguments.
def unwrap_args:
  if .input_str != null and only_keys(["input_str", "tags", "metadata", "inputs", "kwargs"])
  then .inputs // (.input_str | keep_text) else python_call end;
def result: .attributes["traceloop.entity.output"] // .attributes["gen_ai.tool.call.result"];
def unwrap_result:
  if .output != null and only_keys(["output", "kwargs"]) then .output | .kwargs?.content? // . else . end;

def model: .attributes["gen_ai.request.model"];
def request_id: .attributes["gen_ai.response.id"];
# Later versions follow genai.
def prompt: .attributes | unflatten("gen_ai.prompt.");
def reply: .attributes | unflatten("gen_ai.completion.");
def awaits_tools: .attributes["gen_ai.completion.0.finish_reason"] | is_tool_use;

def transcript: if .attributes["gen_ai.provider.name"] == "langgraph" then .attributes["traceloop.entity.output"] else null end;
def resumes: span_kind == "workflow" and (.attributes["traceloop.entity.input"] | resumes_graph);
def gives_output:
  .attributes["traceloop.association.properties.ls_structured_output_format"] != null
  or (.name == "execute_task model" and (.attributes["traceloop.entity.output"] | has_structured_response));

def capture_hint: "set TRACELOOP_TRACE_CONTENT=true";
