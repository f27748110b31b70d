# OpenTelemetry GenAI and MCP: Pydantic AI, AutoGen, Semantic Kernel, Vercel AI SDK 7 and others.

def is_tool:
  (.attributes["gen_ai.tool.name"] // .attributes["gen_ai.tool.call.id"] // .attributes["gen_ai.tool.call.arguments"]) != null
  and (operation == "execute_tool" or (operation == null and .attributes["gen_ai.tool.name"] != null));
# The convention requires a name. A span that says nothing else of its call can be neither compared nor ignored.
def is_unnamed_call: operation == "execute_tool";
def is_model: operation | . == "chat" or . == "generate_content" or . == "text_completion";
def is_agent: operation | . == "invoke_agent" or . == "invoke_workflow";

def name: .attributes["gen_ai.tool.name"] // (.name | after("execute_tool "));
def call_id: .attributes["gen_ai.tool.call.id"];
def args: .attributes["gen_ai.tool.call.arguments"];
def result: .attributes["gen_ai.tool.call.result"];

def model: .attributes["gen_ai.request.model"] // .attributes["gen_ai.response.model"];
def request_id: .attributes["gen_ai.response.id"];
def requested:
  .attributes["gen_ai.output.messages"] // event("gen_ai.client.inference.operation.details")["gen_ai.output.messages"]
  | tool_call_parts | {name, call_id: .id};

def capture_hint: "set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY (true in older instrumentations); "
  + "Pydantic AI has include_content=True, the Vercel AI SDK recordInputs, and Semantic Kernel "
  + "SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS_SENSITIVE=true; AutoGen and MCP SDKs record none";
