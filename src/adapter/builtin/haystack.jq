# Haystack's agent.

def is_tool: .name == "haystack.agent.step.tool";
def is_model: .name == "haystack.agent.step.llm";
def is_agent: .name == "haystack.agent.run";

def name: .attributes["haystack.tool.name"];
def args: .attributes["haystack.agent.step.tool.input"];
def result: .attributes["haystack.agent.step.tool.output"];
def status: if .attributes["haystack.tool.error"] == true then "error" else null end;

def prompt: .attributes["haystack.agent.step.llm.input"];
def reply: .attributes["haystack.agent.step.llm.output"];
def usage: reply | decode | .replies?[0]?.meta.usage;
def input_tokens: usage | .prompt_tokens // .input_tokens;
def output_tokens: usage | .completion_tokens // .output_tokens;

def capture_hint: "set HAYSTACK_CONTENT_TRACING_ENABLED=true";
