# Langfuse: its decorator, its OpenAI wrapper and its LangChain handler.

def observation: .attributes["langfuse.observation.type"];
def is_tool: observation == "tool";
def is_model: observation == "generation";
def is_agent: observation == "agent";

def name: .attributes["gen_ai.tool.name"] // .name;
def call_id: .attributes["langfuse.observation.metadata.tool_call_id"] | unquote;
def args: .attributes["langfuse.observation.input"];
def unwrap_args: python_call;
def result: .attributes["langfuse.observation.output"];
def unwrap_result: if .type == "tool" and .tool_call_id != null then .content else . end;
def status: if .attributes["langfuse.observation.level"] == "ERROR" then "error" else null end;

def model: .attributes["langfuse.observation.model.name"];
def prompt: .attributes["langfuse.observation.input"];
def reply: .attributes["langfuse.observation.output"];
def usage: .attributes["langfuse.observation.usage_details"] | decode;
def input_tokens: usage | .input // .prompt_tokens // .input_tokens;
def output_tokens: usage | .output // .completion_tokens // .output_tokens;

# LangGraph's nodes are agents to Langfuse if their name has the word in it.
def agent:
  (.attributes["langfuse.observation.metadata.lc_agent_name"] | unquote)
  // if is_agent and .attributes["langfuse.observation.metadata.langgraph_node"] == null then .name else null end;
def is_paused: .attributes["langfuse.observation.status_message"] | mentions("Interrupt(value=");
def resumes:
  .attributes["langfuse.observation.metadata.is_langchain_root"] != null
  and (.attributes["langfuse.observation.input"] | resumes_graph);
def gives_output:
  .attributes["langfuse.observation.metadata.ls_structured_output_format"] != null
  or (.name == "model" and (.attributes["langfuse.observation.output"] | has_structured_response));
# Given a trace id and no parent, the SDK makes a parent up.
def has_outside_parent: .attributes["langfuse.internal.as_root"] == true;

def placeholders: ["<fully masked due to failed mask function>", "<truncated due to size exceeding limit>"];
def capture_hint: "set LANGFUSE_OBSERVE_DECORATOR_IO_CAPTURE_ENABLED=true";
