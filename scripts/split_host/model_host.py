"""A scripted model on a host of its own. Each line of input is a request; each reply names a tool."""

import json
import sys
import uuid

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

CALLS = [("read_file", {"path": "a.py"}), ("apply_patch", {"path": "a.py", "fuzz": 1.0}), ("run_tests", {})]


def main() -> None:
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    for (name, args), _ in zip(CALLS, sys.stdin, strict=False):
        request_id = f"chatcmpl-{uuid.uuid4().hex}"
        attributes = {"gen_ai.operation.name": "chat", "gen_ai.response.id": request_id}
        with provider.get_tracer("model-host").start_as_current_span("chat", attributes=attributes) as span:
            context = span.get_span_context()
        reply = {"name": name, "args": args, "id": request_id, "trace": context.trace_id, "span": context.span_id}
        print(json.dumps(reply), flush=True)
    provider.shutdown()


if __name__ == "__main__":
    main()
