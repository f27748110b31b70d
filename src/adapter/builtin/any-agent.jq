# Mozilla's any-agent. It follows genai but for these names, and records only its first prompt.

def is_tool: .attributes["gen_ai.tool.args"] != null and operation == "execute_tool";
def is_model: operation == "call_llm";

def args: .attributes["gen_ai.tool.args"];
def result: .attributes["gen_ai.output"];

def model: .attributes["gen_ai.request.model"];
def requested:
  .attributes["gen_ai.output"] | decode | arrays | .[] | objects
  | select(.["tool.name"] != null) | {name: .["tool.name"], args: .["tool.args"]};
