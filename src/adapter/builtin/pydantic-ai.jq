# Pydantic AI with instrumentation version 1 or 2. Later versions follow genai.

def is_tool: .attributes["tool_arguments"] != null or .name == "running tool";
def is_model: .attributes["events"] != null and operation == "chat";
def is_agent: .name == "agent run";

def name: .attributes["gen_ai.tool.name"];
def call_id: .attributes["gen_ai.tool.call.id"];
def args: .attributes["tool_arguments"];
def result: .attributes["tool_response"];

def is_choice: .["event.name"] == "gen_ai.choice";
def prompt: if .attributes["events"] != null then [.attributes["events"] | decode | .[]? | select(is_choice | not)] else null end;
def reply: if .attributes["events"] != null then [.attributes["events"] | decode | .[]? | select(is_choice)] else null end;

# Logfire scrubs values that look sensitive.
def placeholders: ["[Scrubbed due to "];
def capture_hint: "pass InstrumentationSettings(include_content=True)";
