# Monocle, which keeps content in the events data.input and data.output.

def span_type: .attributes["span.type"];
def is_monocle: .attributes["monocle_apptrace.version"] != null;
# An MCP request beneath a tool span is the same call, and alone it is the only span of its call.
def is_tool:
  (span_type == "agentic.tool.invocation" or span_type == "agentic.mcp.invocation") and .attributes["entity.1.name"] != null;
def is_unnamed_call: span_type == "agentic.tool.invocation";
def is_model: (span_type == "inference" or span_type == "inference.framework") and is_monocle;
def is_agent: span_type == "agentic.invocation" or span_type == "agentic.turn" or span_type == "agentic.request";

def data_input: first(event("data.input") | .input // .Inputs);
def data_output: first(event("data.output") | .response // .output);

def name: .attributes["entity.1.name"];
# An attribute cannot be an object, so a list of one text stands for that text.
def args: data_input | if type == "array" and .[1] == null then .[0] // {} else . end;
# LangGraph passes the model's whole request, with an id that differs from run to run.
def unwrap_args: if .type == "tool_call" and only_keys(["name", "args", "id", "type"]) then .args else . end;
def result: data_output;

def conversation: .attributes["scope.agentic.session"];
def agent: if span_type == "agentic.invocation" then .attributes["entity.1.name"] else null end;

def model: .attributes["entity.2.name"];
def input_tokens: first(event("metadata").prompt_tokens);
def output_tokens: first(event("metadata").completion_tokens);
def requested:
  data_output | decode | objects | (.tools // .assistant)[]? | objects
  | {name: .tool_name, call_id: .tool_id, args: .tool_arguments};
def awaits_tools: .attributes["span.subtype"] == "tool_call";
