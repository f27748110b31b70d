# Haystack's agent.

def is_tool: .name == "haystack.agent.step.tool";
def is_model: .name == "haystack.agent.step.llm";
def is_agent: .name == "haystack.agent.run";

def name: .attributes["haystack.tool.name"];
def args: .attributes["haystack.agent.step.tool.input"];
def result: .attributes["haystack.agent.step.tool.output"];
def status: if .attributes["haystack.tool.error"] == true then "error" else null end;

def requested:
  .attributes["haystack.agent.step.llm.output"] | decode | .replies?[]?.content[]?.tool_call | objects
  | {name: .tool_name, call_id: .id};

def capture_hint: "set HAYSTACK_CONTENT_TRACING_ENABLED=true";
