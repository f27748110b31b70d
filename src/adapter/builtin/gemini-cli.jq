# Gemini CLI's trace export.

def is_tool: operation == "tool_call";
def is_model: operation == "llm_call";
def is_agent: operation | . == "agent_call" or . == "user_prompt";

def name: .attributes["gen_ai.tool.name"];
def call_id: .attributes["gen_ai.tool.call_id"];
# The input is the whole request, with ids that differ from run to run.
def args: .attributes["gen_ai.input.messages"];
def unwrap_args: .args // .request.args;
def result: .attributes["gen_ai.output.messages"];

def model: .attributes["gen_ai.request.model"];
def requested:
  .attributes["gen_ai.output.messages"] | decode | (arrays | .[]) // . | objects
  | (.candidates[]?.content // .).parts[]?.functionCall | objects | requested_call;

def placeholders: ["...[TRUNCATED: original length "];
def capture_hint: "set telemetry.traces to true in the settings";
