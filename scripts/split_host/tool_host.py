"""Runs the tools that the model asks for, logs each span locally, and exits before its last flush."""

import json
import os
import subprocess
import sys
from pathlib import Path

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter, SimpleSpanProcessor
from opentelemetry.trace import Link, SpanContext

STEPS = 3


def main() -> None:
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter(out=Path(sys.argv[1]).open("w"))))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(), schedule_delay_millis=600_000))
    tracer = provider.get_tracer("tool-host")
    command = [sys.executable, str(Path(__file__).with_name("model_host.py"))]
    model = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert model.stdin and model.stdout
    with model, tracer.start_as_current_span("agent", attributes={"run.id": "run-1842"}):
        for _ in range(STEPS):
            provider.force_flush()
            print("next", file=model.stdin, flush=True)
            reply = json.loads(model.stdout.readline())
            link = Link(SpanContext(reply["trace"], reply["span"], is_remote=True), {"remote_request_id": reply["id"]})
            attributes = {
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": reply["name"],
                "gen_ai.tool.call.arguments": json.dumps(reply["args"]),
            }
            tracer.start_span(f"execute_tool {reply['name']}", links=[link], attributes=attributes).end()
    os._exit(0)


if __name__ == "__main__":
    main()
