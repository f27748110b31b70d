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
def requested:
  .attributes["ai.response.toolCalls"] | decode | .[]? | select(.providerExecuted != true)
  | {name: .toolName, call_id: .toolCallId};

def capture_hint: "set experimental_telemetry.recordInputs and recordOutputs to true";
