# Jaeger's JSON: one trace, or the query API's list of them under "data".

def is_trace: .spans != null and (.processes // .traceID) != null;
def reads: is_trace or (.data | type == "array" and (. == [] or (.[0] | is_trace)));
def traces: if is_trace then . else .data[] end;

def partial: .errors[0] != null, (traces | .warnings[]?, .spans[].warnings[]? | startswith("trace has more than "));

def spans:
  traces
  | .processes as $processes | .spans[]
  | (.tags | to_attributes) as $tags | .traceID as $trace_id
  # Jaeger lists a span's parent first, and its links after it.
  | (first(.references[]? | select(.refType == "CHILD_OF" and .traceID == $trace_id)).spanID // .parentSpanID) as $parent_id
  | {trace_id: $trace_id, span_id: .spanID, parent_id: $parent_id, name: .operationName, kind: $tags["span.kind"],
     start_ns: (.startTime * 1000), end_ns: ((.startTime + .duration) * 1000),
     status: ($tags | status_in_tags), attributes: $tags, dropped_attributes: $tags["otel.dropped_attributes_count"],
     resource: (.process // $processes[.processID] | [{key: "service.name", value: .serviceName}, .tags[]?]),
     scope: ($tags["otel.scope.name"] // $tags["otel.library.name"]),
     events: [.logs[]? | (.fields | to_attributes) | {name: .event, attributes: .}],
     links: [.references[]? | select(.spanID != $parent_id) | {trace_id: .traceID, span_id: .spanID}]};
