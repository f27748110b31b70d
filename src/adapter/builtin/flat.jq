# One JSON object for each span: the console output of the Python and JavaScript SDKs, and the flat
# exports of trace stores. A document may also hold them in a list under "spans" or "data".

def own_id: .context.span_id // .span_id // .spanId // ._spanContext.spanId;
def is_span: own_id != null and .run_id == null and (.attributes // .start_time // .startTimeUnixNano) != null;
def listed: .spans // .data;
def reads: is_span or (listed | type == "array" and (.[0] | type == "object" and is_span));

def partial: (is_span | not) and (.next_cursor // .next_page_token // "") != "";

def spans:
  if is_span then . else listed[] end
  | {trace_id: (.context.trace_id // .trace_id // .traceId // ._spanContext.traceId),
     span_id: own_id,
     parent_id: (.parent_id // .parent_span_id // .parentSpanId // .parentId // .parentSpanContext.spanId // .parent.span_id),
     name, kind, attributes,
     flags: (.flags // if (.parent | objects | .is_remote) // .parentSpanContext.isRemote then 768 else 0 end),
     status: (.status // {code: .status_code, message: .status_message}),
     dropped_attributes: (.dropped_attributes // .dropped_attributes_count // .droppedAttributesCount // ._droppedAttributesCount),
     start_ns: (.start_ns // .startTimeUnixNano // .start_time_unix_nano),
     end_ns: (.end_ns // .endTimeUnixNano // .end_time_unix_nano),
     start_time: (.start_time // .startTime), end_time: (.end_time // .endTime),
     resource: (.resource | .attributes // ._rawAttributes // .),
     scope: (.scope // .instrumentation_scope // .instrumentationScope),
     events: (.events // .span_events),
     links: [.links[]? | (.context // .) as $target
             | {trace_id: ($target | .trace_id // .traceId), span_id: ($target | .span_id // .spanId), attributes}]};
