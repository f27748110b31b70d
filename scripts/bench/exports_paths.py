"""The exports of trace platforms, each as one large document, against jq taking the same calls from it."""

import datetime
import json
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import spans
from harness import Bench, agree, copies, report
from spans import Span

Record = dict[str, Any]
PIPELINE = "tg-reduce -q {} | tg-fp"
# jq holds a whole document in memory, at several times its size.
MOST_MEGABYTES = 200


def date(nanoseconds: int) -> str:
    return datetime.datetime.fromtimestamp(nanoseconds / 1e9, datetime.UTC).isoformat()


def kind(span: Span, tool: str, model: str, other: str) -> str:
    return {"execute_tool": tool, "chat": model}.get(str(span.attributes.get("gen_ai.operation.name")), other)


def name(span: Span) -> str:
    return str(span.attributes.get("gen_ai.tool.name", span.name))


def content(span: Span) -> tuple[Any, Any]:
    """The input and the output."""
    get = span.attributes.get
    return (
        json.loads(str(get("gen_ai.tool.call.arguments") or get("gen_ai.input.messages") or "null")),
        get("gen_ai.tool.call.result") or json.loads(str(get("gen_ai.output.messages", "null"))),
    )


def langfuse(stock: list[Span]) -> list[Record]:
    def spell(span: Span) -> Record:
        given, returned = content(span)
        rest = {key: value for key, value in span.attributes.items() if not key.endswith(("messages", "arguments"))}
        rest.pop("gen_ai.tool.call.result", None)
        return {
            "id": span.id,
            "traceId": span.trace,
            "parentObservationId": span.parent or None,
            "type": kind(span, "TOOL", "GENERATION", "SPAN"),
            "name": name(span),
            "startTime": date(span.start),
            "endTime": date(span.end),
            "level": "DEFAULT",
            "metadata": {"attributes": rest, "resourceAttributes": {"service.name": "clerk"}},
            "input": given,
            "output": returned,
        }

    return [spell(span) for span in stock]


def langsmith(stock: list[Span]) -> list[Record]:
    def spell(span: Span) -> Record:
        given, returned = content(span)
        return {
            "id": span.id,
            "name": name(span),
            "run_type": kind(span, "tool", "llm", "chain"),
            "start_time": date(span.start),
            "end_time": date(span.end),
            "extra": {"metadata": {"ls_method": "traceable", "ls_model_name": "model-a"}},
            "inputs": given if isinstance(given, dict) else {"messages": given},
            "outputs": {"output": returned},
            "parent_run_id": span.parent or None,
            "trace_id": span.trace,
        }

    return [spell(span) for span in stock]


def phoenix(stock: list[Span]) -> list[Record]:
    def spell(span: Span) -> Record:
        given, returned = content(span)
        return {
            "name": name(span),
            "context": {"trace_id": span.trace, "span_id": span.id},
            "span_kind": kind(span, "TOOL", "LLM", "CHAIN"),
            "parent_id": span.parent or None,
            "start_time": date(span.start),
            "end_time": date(span.end),
            "status_code": "OK",
            "attributes": {"input.value": json.dumps(given), "output.value": json.dumps(returned)},
        }

    return [spell(span) for span in stock]


def mlflow(stock: list[Span]) -> list[Record]:
    traces: dict[str, list[Record]] = defaultdict(list)
    for span in stock:
        given, returned = content(span)
        attributes = {
            "mlflow.traceRequestId": f"tr-{span.trace}",
            "mlflow.spanType": kind(span, "TOOL", "CHAT_MODEL", "AGENT"),
            "mlflow.spanInputs": given,
            "mlflow.spanOutputs": returned,
        }
        traces[span.trace].append(
            {
                "trace_id": span.trace,
                "span_id": span.id,
                "parent_span_id": span.parent or None,
                "name": name(span),
                "start_time_unix_nano": span.start,
                "end_time_unix_nano": span.end,
                "status": {"code": "STATUS_CODE_OK"},
                "attributes": {key: json.dumps(value) for key, value in attributes.items()},
            }
        )
    return [{"info": {"trace_id": f"tr-{trace}"}, "data": {"spans": own}} for trace, own in traces.items()]


# The key of the list, and what jq makes of each item.
PLATFORMS: list[tuple[Callable[[list[Span]], list[Record]], str, str]] = [
    (langfuse, "data", 'select(.type == "TOOL") | {id, name, args: .input}'),
    (langsmith, "runs", 'select(.run_type == "tool") | {id, name, args: .inputs}'),
    (
        phoenix,
        "data",
        'select(.span_kind == "TOOL") | {id: .context.span_id, name, args: (.attributes["input.value"] | fromjson)}',
    ),
    (
        mlflow,
        "traces",
        """.data.spans[] | select(.attributes["mlflow.spanType"] | fromjson == "TOOL")
         | {id: .span_id, name, args: (.attributes["mlflow.spanInputs"] | fromjson)}""",
    ),
]


def platforms(bench: Bench) -> None:
    for shape in ("chatty", "lean"):
        stock = spans.stock(bench.seed, shape == "chatty", 200)
        plain = spans.otlp(stock)
        count = max(1, round(min(bench.megabytes, MOST_MEGABYTES) * 1e6 / len(plain)))
        bench.once(PIPELINE.format(bench.write("other", copies(plain, count))))
        calls = bench.calls("span_id", "tool_fingerprint")
        for spell, key, extraction in PLATFORMS:
            items = b",".join(copies(spans.compact(spell(stock))[1:-1], count))
            dump = bench.write("other", [b'{"%s":[' % key.encode(), items, b"]}"])
            jq = bench.once(f"jq -c '.{key}[] | {extraction}' {dump}")[0]
            peak = bench.peak_megabytes(f"tg-reduce -q {dump}")
            (seconds,) = bench.time(PIPELINE.format(dump))
            agree(spell.__name__, calls, bench.calls("span_id", "tool_fingerprint"))
            measured = f"{seconds:.2f} s, {jq / seconds:.1f}x as fast as jq, {peak:.0f} MB"
            report(f"{spell.__name__} export, {shape}", measured)
