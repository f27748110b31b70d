# MLflow Tracing, whose attributes may arrive JSON-quoted.

def span_type: .attributes["mlflow.spanType"] | unquote;
def is_tool: span_type == "TOOL";
def is_model: span_type | . == "CHAT_MODEL" or . == "LLM";
def is_agent: span_type == "AGENT";

def name: .name;
def call_id: .attributes["tool_call_id"] | unquote;
def args: .attributes["mlflow.spanInputs"];
def result: .attributes["mlflow.spanOutputs"];

def model: .attributes["mlflow.llm.model"] // .attributes["model"] | unquote;
def request_id: .attributes["mlflow.spanOutputs"] | decode | .id?;
def prompt: .attributes["mlflow.spanInputs"];
def reply: .attributes["mlflow.spanOutputs"];
def offered: .attributes["mlflow.chat.tools"];
def input_tokens: .attributes["mlflow.chat.tokenUsage"] | decode | .input_tokens;
def output_tokens: .attributes["mlflow.chat.tokenUsage"] | decode | .output_tokens;
def agent: if is_agent then .name else null end;
