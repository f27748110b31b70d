# The messages of a model request, where OpenTelemetry's GenAI instrumentations log them. They become a
# model span beneath the request's own, so that the genai adapter finds its requests and its history.

# The flag of a remote parent says that the process started no such span, so no seal counts it.
def as_span($attributes):
  {kind: "span", of: "\(.trace_id)\(.span_id)",
   view: {trace_id, span_id: "\(.span_id)-\(.start_ns)-\(.body | if type == "object" then .index // 0 else 0 end)",
          parent_id: .span_id, name: "chat", flags: 768, start_ns, end_ns, dropped_attributes, resource,
          attributes: $attributes}};

def as_event($body): {kind: "span_event", of: "\(.trace_id)\(.span_id)", event: {name, attributes: $body}};

def events:
  select(.severity != null and .attributes != null and .span_id != null)
  | if .name == "gen_ai.user.message" or .name == "gen_ai.assistant.message" or .name == "gen_ai.tool.message" then
      as_event(.body | decode | pick_keys(["id", "tool_calls"]) // {})
    elif .name == "gen_ai.system.message" then {}
    elif .name == "gen_ai.choice" then as_event(.body | decode), as_span({"gen_ai.operation.name": "chat"})
    elif .name == "gen_ai.client.inference.operation.details" then
      as_span(.attributes
              | {"gen_ai.operation.name": "chat", "gen_ai.input.messages", "gen_ai.output.messages",
                 "gen_ai.tool.definitions", "gen_ai.request.model", "gen_ai.response.id",
                 "gen_ai.request.previous_response_id", "error.type"})
    else empty end;
