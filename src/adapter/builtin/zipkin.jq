# Zipkin v2. Its tags are all strings, and it has no links.

def reads: .traceId != null and .id != null and .spanId == null and (.timestamp | type) != "string";

def spans:
  # A server may share its client's id. It becomes that span's child, with an id of its own.
  {trace_id: .traceId,
   span_id: (if .shared then .id + "-server" else .id end),
   parent_id: (if .shared then .id else .parentId end),
   flags: (if .shared then 768 else 0 end),
   name, kind,
   start_ns: ((.timestamp // 0) * 1000), end_ns: (((.timestamp // 0) + .duration) * 1000),
   status: (.tags | status_in_tags), attributes: .tags, dropped_attributes: .tags["otel.dropped_attributes_count"],
   resource: {"service.name": .localEndpoint.serviceName},
   scope: (.tags["otel.scope.name"] // .tags["otel.library.name"]),
   # Exporters write an event as its name and its attributes in JSON, with or without braces.
   events: [.annotations[]?.value | strings | (if startswith("\"") then "{" + . + "}" else . end | decode) as $event
            | if ($event | type) == "object" then {name: ($event | keys_unsorted[0]), attributes: first($event[])}
              else {name: .} end]};
