# One JSON object for each span: the Python SDK's console output, and the flat
# exports of trace stores. A document may also hold them in a list under "spans".

def own_id: .context.span_id // .span_id // .spanId // ._spanContext.spanId;
def is_span: own_id != null and .run_id == null and (.attributes // .start_time // .startTimeUnixNano) != null;
def reads: is_span or (.spans | type == "array" and (.[0] | type == "object" and is_span));

def spans:
  if is_span then . else .spans[] end
  | {trace_id: (.context.trace_id // .trace_id // .traceId // ._spanContext.traceId),
     span_id: own_id,
     parent_id: (.parent_id // .parent_span_id // .parentSpanId // .parentId // .parentSpanContext.spanId // .parent.span_id),
     name, kind, flags, status, attributes,
     dropped_attributes: (.dropped_attributes // .dropped_attributes_count // .droppedAttributesCount // ._droppedAttributesCount),
     start_ns: (.start_ns // .startTimeUnixNano // .start_time_unix_nano),
     end_ns: (.end_ns // .endTimeUnixNano // .end_time_unix_nano),
     start_time: (.start_time // .startTime), end_time: (.end_time // .endTime),
     resource: (.resource | .attributes // .),
     scope: (.scope // .instrumentation_scope // .instrumentationScope),
     events: (.events // .span_events),
     links: [.links[]? | (.context // .) as $target
             | {trace_id: ($target | .trace_id // .traceId), span_id: ($target | .span_id // .spanId), attributes}]};
