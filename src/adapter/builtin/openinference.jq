# OpenInference: LangChain, LlamaIndex, smolagents, CrewAI, Agno, OpenAI Agents, Claude Agent SDK.

def span_kind: .attributes["openinference.span.kind"];
# The LangChain instrumentation calls any span an agent that has the word in its name.
def is_tool: span_kind == "TOOL" or (span_kind == "AGENT" and .attributes["tool.name"] != null);
# The kind is set last, so it is the first to go when a long prompt fills the span.
def is_model: span_kind == "LLM" or (.attributes["llm.input_messages.0.message.role"] != null and span_kind == null);
def is_agent: span_kind == "AGENT";

def name: .attributes["tool.name"];
def langchain: .attributes["metadata"] | if mentions("lc_agent_name") or mentions("lc_tool_call_id") then decode else null end;
def call_id: .attributes["tool.id"] // .attributes["tool_call.id"] // langchain.lc_tool_call_id;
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
def input_tokens: .attributes["llm.token_count.prompt"];
def output_tokens: .attributes["llm.token_count.completion"];
def agent: langchain.lc_agent_name // if is_agent and .attributes["crew_id"] != null then .attributes["graph.node.id"] else null end;

def is_smolagents: .scope == "openinference.instrumentation.smolagents";
# Readers take a request for final_answer for output, but here it is a tool, whose span is due.
def asks_for_final_answer:
  is_smolagents and .attributes["llm.output_messages.0.message.tool_calls.0.tool_call.function.name"] == "final_answer";
# smolagents turns its calls into Python text, and keeps only the error of one that failed.
# Its code agent's one tool has no span.
def named_after($marker):
  .contents[]?.message_content.text | strings | after($marker) | strings | split($marker) | .[]
  | {name: before("'")} | select(.name != null and .name != "python_interpreter");
def prompt:
  if is_smolagents
  then [.attributes | unflatten("llm.input_messages.") | .[].message
        | if .role == "tool-call" then {role, tool_calls: [named_after("'type': 'function', 'function': {'name': '")]}
          elif .role == "tool-response" and (mentions("Call id: ") | not)
          then {role, tool_calls: [named_after("Error:\nError executing tool '")]}
          else . end]
  else .attributes | unflatten("llm.input_messages.") end;
def is_partial_prompt: is_smolagents;
def output_messages: if asks_for_final_answer then {} else .attributes | unflatten("llm.output_messages.") end;
# The messages leave out a call whose arguments LangChain could not parse.
def reply:
  if .attributes["metadata"] != null and (.attributes["output.value"] | mentions("\"invalid_tool_call\""))
  then .attributes["output.value"] else output_messages end;
# Empty arguments are left out.
def requested:
  (.dropped_attributes == 0) as $is_whole
  | output_messages | .[].message.tool_calls[]?.tool_call
  | {name: .function.name, call_id: .id, args: (.function.arguments // if $is_whole then {} else null end)};
def awaits_tools: asks_for_final_answer or (.attributes["llm.finish_reason"] | is_tool_use);
def offered:
  if .attributes["llm.tools.0.tool.json_schema"] != null then [.attributes | unflatten("llm.tools.") | .[].tool.json_schema] else null end;

# A graph's nodes are given its answers all the time.
def resumes:
  (.attributes["metadata"] != null or .name == "LangGraph")
  and if .attributes["metadata"] | mentions("langgraph_node") then .attributes["input.value"] | is_resume_command
      else (span_kind == "CHAIN" or span_kind == "AGENT") and (.attributes["input.value"] | resumes_graph) end;
# LangChain offers the schema of structured output as a tool of any name, and its node answers the call.
def gives_output:
  .attributes["metadata"] != null
  and ((.attributes["metadata"] | mentions("ls_structured_output_format"))
       or (.name == "model" and (.attributes["output.value"] | has_structured_response)));

def placeholders: ["__REDACTED__"];
def capture_hint: "unset OPENINFERENCE_HIDE_INPUTS";
