"""A seeded stock of agent spans, and its spelling in each wire format.

Every id starts with MARK, so that a stock is multiplied by replacing those bytes.
"""

import datetime
import json
import random
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

MARK = "c0ffee00"
PHRASES = [
    "open the ledger and total the refunds",
    'the invoice says "paid" but the balance is 12 €',
    "ship to Zürich before Friday",
    "if (order.total > limit) {\n  escalate(order);\n}",
    "注文は保留中です",
    "no such customer; try the billing address instead",
]


@dataclass
class Span:
    trace: str
    id: str
    parent: str
    name: str
    start: int
    end: int
    attributes: dict[str, str | int]


def prose(rng: random.Random, phrases: int) -> str:
    return "\n".join(f"{rng.choice(PHRASES)} #{rng.randrange(10**5)}" for _ in range(phrases))


def one_run(rng: random.Random, number: int, is_chatty: bool, steps: int) -> list[Span]:
    """The spans of a run, in the order they end."""
    trace, root = f"{MARK}{rng.getrandbits(96):024x}", f"{rng.getrandbits(63) + 1:016x}"
    spans = [Span(trace, root, "", "invoke_agent clerk", 1_800_000_000 * 10**9 + number * 10**9, 0, {})]
    clock = spans[0].start
    messages: list[Any] = [{"role": "user", "parts": [{"type": "text", "content": prose(rng, 14)}]}]

    def add(name: str, attributes: dict[str, str | int]) -> None:
        nonlocal clock
        start, clock = clock + 1000, clock + 1000 * rng.randrange(2, 10**6)
        spans.append(Span(trace, f"{rng.getrandbits(63) + 1:016x}", root, name, start, clock, attributes))

    for _ in range(steps):
        tool = rng.choice(["find_order", "read_policy", "refund", "write_note"])
        args = {"order": rng.randrange(10**6), "reason": prose(rng, rng.choice([1, 1, 1, 4])), "urgent": False}
        call_id = f"call_{rng.getrandbits(90):023x}"
        chat: dict[str, str | int] = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "openai",
            "gen_ai.request.model": "model-a",
            "gen_ai.response.id": f"chatcmpl-{rng.getrandbits(90):023x}",
            "gen_ai.usage.input_tokens": rng.randrange(1, 8000),
            "gen_ai.usage.output_tokens": rng.randrange(1, 500),
        }
        call: dict[str, str | int] = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": tool,
            "gen_ai.tool.call.id": call_id,
            "gen_ai.tool.call.arguments": json.dumps(args, ensure_ascii=False),
        }
        if is_chatty:
            part = {"type": "tool_call", "id": call_id, "name": tool, "arguments": args}
            reply, result = {"role": "assistant", "parts": [part]}, prose(rng, rng.randint(1, 16))
            chat["gen_ai.input.messages"] = json.dumps(messages, ensure_ascii=False)
            chat["gen_ai.output.messages"] = json.dumps([reply], ensure_ascii=False)
            call["gen_ai.tool.call.result"] = result
            messages += [reply, {"role": "tool", "parts": [{"type": "tool_call_response", "response": result}]}]
        add("chat model-a", chat)
        if not is_chatty:
            add("GET", {"http.request.method": "GET", "url.path": "/orders", "http.response.status_code": 200})
            add("SELECT orders", {"db.system.name": "mysql", "db.query.text": "SELECT * FROM orders WHERE id = ?"})
        add(f"execute_tool {tool}", call)
    spans[0].end = clock + 1000
    spans[0].attributes = {"gen_ai.operation.name": "invoke_agent", "run.id": f"run-{MARK}-{number}"}
    return [*spans[1:], spans[0]]


def stock(seed: int, is_chatty: bool, runs: int) -> list[Span]:
    """Runs that overlap, as a busy service exports them."""
    rng = random.Random(seed)
    spans = [span for number in range(runs) for span in one_run(rng, number, is_chatty, rng.randint(4, 16))]
    return sorted(spans, key=lambda span: span.end)


def batches(spans: list[Span], size: int) -> Iterator[list[Span]]:
    return (spans[start : start + size] for start in range(0, len(spans), size))


def compact(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()


OTLP_OPENING = (
    b'{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"clerk"}}]},'
    b'"scopeSpans":[{"scope":{"name":"bench"},"spans":['
)
OTLP_CLOSING = b"]}]}]}\n"


def otlp_spans(spans: Iterable[Span]) -> bytes:
    def spell(span: Span) -> bytes:
        attributes = [
            {"key": key, "value": {"stringValue": value} if isinstance(value, str) else {"intValue": str(value)}}
            for key, value in span.attributes.items()
        ]
        ids = {"traceId": span.trace, "spanId": span.id} | ({"parentSpanId": span.parent} if span.parent else {})
        times = {"startTimeUnixNano": str(span.start), "endTimeUnixNano": str(span.end)}
        return compact({**ids, "name": span.name, "kind": 1, **times, "attributes": attributes, "status": {}})

    return b",".join(map(spell, spans))


def otlp(spans: list[Span], batch: int = 128) -> bytes:
    return b"".join(OTLP_OPENING + otlp_spans(part) + OTLP_CLOSING for part in batches(spans, batch))


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, content: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(content)) + content


def protobuf(spans: list[Span]) -> bytes:
    """The Collector's length-prefixed framing."""

    def attribute(key: str, value: str | int) -> bytes:
        typed = field(1, value.encode()) if isinstance(value, str) else b"\x18" + varint(value)
        return field(9, field(1, key.encode()) + field(2, typed))

    def spell(span: Span) -> bytes:
        ids = b"".join(field(n, bytes.fromhex(i)) for n, i in [(1, span.trace), (2, span.id), (4, span.parent)])
        times = struct.pack("<BQBQ", 0x39, span.start, 0x41, span.end)
        attributes = b"".join(attribute(*pair) for pair in span.attributes.items())
        return field(2, ids + field(5, span.name.encode()) + times + attributes)

    scope = field(1, field(1, b"bench"))
    requests = (field(1, field(2, scope + b"".join(map(spell, part)))) for part in batches(spans, 128))
    return b"".join(struct.pack(">I", len(request)) + request for request in requests)


def console(spans: list[Span]) -> bytes:
    def iso(nanoseconds: int) -> str:
        time = datetime.datetime.fromtimestamp(nanoseconds // 10**9, datetime.UTC)
        return f"{time:%Y-%m-%dT%H:%M:%S}.{nanoseconds % 10**9 // 1000:06}Z"

    def spell(span: Span) -> dict[str, Any]:
        return {
            "name": span.name,
            "context": {"trace_id": f"0x{span.trace}", "span_id": f"0x{span.id}", "trace_state": "[]"},
            "kind": "SpanKind.INTERNAL",
            "parent_id": f"0x{span.parent}" if span.parent else None,
            "start_time": iso(span.start),
            "end_time": iso(span.end),
            "status": {"status_code": "UNSET"},
            "attributes": span.attributes,
            "events": [],
            "links": [],
            "resource": {"attributes": {"service.name": "clerk"}, "schema_url": ""},
        }

    return "".join(json.dumps(spell(span), indent=4) + "\n" for span in spans).encode()


def jaeger(spans: list[Span]) -> bytes:
    traces: dict[str, list[Any]] = {}
    for span in spans:
        parent = {"refType": "CHILD_OF", "traceID": span.trace, "spanID": span.parent}
        tags = [
            {"key": key, "type": "string" if isinstance(value, str) else "int64", "value": value}
            for key, value in span.attributes.items()
        ]
        ids = {"traceID": span.trace, "spanID": span.id, "references": [parent] if span.parent else []}
        times = {"startTime": span.start // 1000, "duration": (span.end - span.start) // 1000}
        rest = {"operationName": span.name, "tags": tags, "logs": [], "processID": "p1"}
        traces.setdefault(span.trace, []).append(ids | times | rest)
    processes = {"p1": {"serviceName": "clerk", "tags": []}}
    documents = ({"data": [{"traceID": i, "spans": each, "processes": processes}]} for i, each in traces.items())
    return b"".join(compact(document) + b"\n" for document in documents)


def zipkin(spans: list[Span]) -> bytes:
    def spell(span: Span) -> dict[str, Any]:
        ids = {"traceId": span.trace, "id": span.id} | ({"parentId": span.parent} if span.parent else {})
        times = {"timestamp": span.start // 1000, "duration": (span.end - span.start) // 1000}
        tags = {key: str(value) for key, value in span.attributes.items()}
        return {**ids, "name": span.name, **times, "localEndpoint": {"serviceName": "clerk"}, "tags": tags}

    return b"".join(compact([spell(span) for span in part]) + b"\n" for part in batches(spans, 128))
