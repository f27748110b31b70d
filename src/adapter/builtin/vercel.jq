# Vercel AI SDK up to version 6. Later versions follow genai.

def operation_id: .attributes["ai.operationId"];
def is_tool: .attributes["ai.toolCall.name"] != null;
def is_model: operation_id != null and (operation_id | endswith(".doGenerate") or endswith(".doStream"));
def is_agent: operation_id | . == "ai.generateText" or . == "ai.streamText";

def name: .attributes["ai.toolCall.name"];
def call_id: .attributes["ai.toolCall.id"];
def args: .attributes["ai.toolCall.args"] // .attributes["ai.toolCall.input"];
def result: .attributes["ai.toolCall.result"] // .attributes["ai.toolCall.output"];

def model: .attributes["ai.model.id"];
def request_id: .attributes["ai.response.id"];
def prompt: .attributes["ai.prompt.messages"];
def reply:
  if (.attributes["ai.response.toolCalls"] // .attributes["ai.response.text"] // .attributes["ai.response.object"]) != null
  then {role: "assistant", tool_calls: (.attributes["ai.response.toolCalls"] | decode)} else null end;
def awaits_tools: .attributes["ai.response.finishReason"] | is_tool_use;
def resumes: .attributes["ai.prompt"] != null and (.attributes["ai.prompt"] | ends_with_answer);
def offered: .attributes["ai.prompt.tools"];
# A provider also defines some tools that the client runs.
def is_hosted: .id | mentions("search") or mentions("fetch") or mentions("code_") or mentions("image_gen") or mentions("url_context");
def request_kinds:
  .attributes["ai.prompt.tools"]
  | if mentions("provider") then {provider: [.[]? | decode | select(.type != "function" and is_hosted) | .name]} else null end;
def input_tokens: .attributes["ai.usage.inputTokens"] // .attributes["ai.usage.promptTokens"];
def output_tokens: .attributes["ai.usage.outputTokens"] // .attributes["ai.usage.completionTokens"];
def agent: .attributes["ai.telemetry.functionId"];
def refusals: ["execution-denied", "Tool execution denied", "AI_NoSuchToolError", "AI_InvalidToolInputError",
               "Invalid input for tool ", "Model tried to call unavailable tool "];

def capture_hint: "set experimental_telemetry.recordInputs and recordOutputs to true";
