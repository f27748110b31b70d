# LangSmith's OpenTelemetry export.

def span_kind: .attributes["langsmith.span.kind"];
def is_tool: span_kind == "tool";
def is_model: span_kind == "llm";

def name: .attributes["gen_ai.tool.name"] // .attributes["langsmith.trace.name"];
def args: .attributes["gen_ai.prompt"];
def result: .attributes["gen_ai.completion"] | select(. != "{}");
def unwrap_result: if only_keys(["output"]) then .output | (objects | select(.tool_call_id != null) | .content) // . else . end;
# Hidden inputs are written as {}, so only the model's request can show that a call had none.
def args_in_request: .attributes["gen_ai.prompt"] == "{}";

def model: .attributes["gen_ai.request.model"];
def agent: .attributes["langsmith.metadata.lc_agent_name"];
def prompt: .attributes["gen_ai.prompt"];
def reply: .attributes["gen_ai.completion"];
def resumes: span_kind == "chain" and .attributes["langsmith.metadata.langgraph_node"] == null and (prompt | resumes_graph);
def gives_output:
  .attributes["langsmith.metadata.ls_structured_output_format"] != null or (.name == "model" and (reply | has_structured_response));
def requested:
  (.attributes["gen_ai.prompt"] == "{}") as $is_hidden
  | .attributes["gen_ai.completion"] | decode | requested_in_response
  | {name, call_id, args, omitted_args: (if $is_hidden then null else {} end)};

def capture_hint: "unset LANGSMITH_HIDE_INPUTS";
