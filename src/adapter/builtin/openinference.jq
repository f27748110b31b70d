# OpenInference: LangChain, LlamaIndex, smolagents, CrewAI, Agno, OpenAI Agents, Claude Agent SDK.

def span_kind: .attributes["openinference.span.kind"];
def is_tool: span_kind == "TOOL";
def is_model: span_kind == "LLM";
def is_agent: span_kind == "AGENT";

def name: .attributes["tool.name"];
def call_id: .attributes["tool.id"] // .attributes["tool_call.id"];
# LangChain records a lone argument bare, so text that is not marked as JSON stays text.
def args:
  if .attributes["input.mime_type"] == "application/json" then .attributes["input.value"]
  else .attributes["input.value"] | keep_text end;
def unwrap_args: python_call;
def result: .attributes["output.value"];
# A LangChain tool message carries ids that differ from run to run.
def unwrap_result: if .type == "tool" and .data != null then .data.content else . end;

def model: .attributes["llm.model_name"];
def request_id: .attributes["gen_ai.response.id"];
def requested:
  .attributes | unflatten("llm.output_messages.") | .[].message.tool_calls[]?.tool_call | requested_call;

def placeholders: ["__REDACTED__"];
def capture_hint: "unset OPENINFERENCE_HIDE_INPUTS";
