"""Spans as lines of OTLP/JSON.

OpenTelemetry's own encoders each pin one release of the SDK, which would fight the user's choice of it.
"""

import base64
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from opentelemetry.sdk.trace import Event, ReadableSpan
from opentelemetry.trace import Link, SpanContext

Json = dict[str, Any]


def encode_line(spans: Iterable[ReadableSpan]) -> bytes:
    """One export request, with its newline."""
    groups: dict[tuple[int, int], list[ReadableSpan]] = {}
    for span in spans:
        groups.setdefault((id(span.resource), id(span.instrumentation_scope)), []).append(span)
    request = {"resourceSpans": [_resource_spans(group) for group in groups.values()]}
    return json.dumps(request, separators=(",", ":")).encode() + b"\n"


def _resource_spans(spans: list[ReadableSpan]) -> Json:
    scope = spans[0].instrumentation_scope
    named_scope = {"name": scope.name, "version": scope.version or ""} if scope else {}
    return {
        "resource": {"attributes": _attributes(spans[0].resource.attributes)},
        "scopeSpans": [{"scope": named_scope, "spans": [_span(span) for span in spans]}],
    }


def _span(span: ReadableSpan) -> Json:
    fields = {
        **_ids(span.context),
        "parentSpanId": span.parent and f"{span.parent.span_id:016x}",
        "name": str(span.name),
        # OTLP keeps 0 for "unspecified".
        "kind": span.kind.value + 1,
        "startTimeUnixNano": str(span.start_time),
        "endTimeUnixNano": str(span.end_time),
        "attributes": _attributes(span.attributes),
        "events": [_event(event) for event in span.events],
        "links": [_link(link) for link in span.links],
        "status": {"code": span.status.status_code.value, "message": span.status.description or ""},
    }
    return {name: value for name, value in fields.items() if value}


def _ids(context: SpanContext) -> Json:
    return {"traceId": f"{context.trace_id:032x}", "spanId": f"{context.span_id:016x}"}


def _event(event: Event) -> Json:
    return {"timeUnixNano": str(event.timestamp), "name": str(event.name), "attributes": _attributes(event.attributes)}


def _link(link: Link) -> Json:
    return {**_ids(link.context), "attributes": _attributes(link.attributes)}


def _attributes(attributes: Mapping[str, object] | None) -> list[Json]:
    return [{"key": str(key), "value": _value(value)} for key, value in (attributes or {}).items()]


def _value(value: object) -> Json:
    match value:
        case None:
            return {}
        case str():
            return {"stringValue": value}
        case bool():
            return {"boolValue": value}
        case int():
            return {"intValue": str(int(value))}
        case float():
            # OTLP quotes NaN and the infinities.
            return {"doubleValue": value if math.isfinite(value) else json.dumps(value)}
        case bytes():
            return {"bytesValue": base64.b64encode(value).decode()}
        case Mapping():
            return {"kvlistValue": {"values": _attributes(value)}}
        case Sequence():
            return {"arrayValue": {"values": [_value(item) for item in value]}}
        case _:
            return {"stringValue": str(value)}
