# Strands Agents, which keeps content in events.

def is_strands: .attributes["gen_ai.event.start_time"] != null or .scope == "strands.telemetry.tracer";
def is_tool: is_strands and (operation == "execute_tool" or .attributes["gen_ai.tool.name"] != null);
def is_model: is_strands and operation == "chat";

def args: .attributes["gen_ai.tool.call.arguments"] // first(event("gen_ai.tool.message").content);
def result: .attributes["gen_ai.tool.call.result"] // first(event("gen_ai.choice").message);
# Early versions end a failed call's span as OK.
def status: if (.attributes["gen_ai.tool.status"] // .attributes["tool.status"]) == "error" then "error" else null end;

def capture_hint: "take gen_ai_unredacted_attributes out of OTEL_SEMCONV_STABILITY_OPT_IN";
