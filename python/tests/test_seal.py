"""The span processor, for programs that export by themselves."""

from opentelemetry import propagate, trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tracegate.seal import SealProcessor, seal_of


def test_the_format():
    assert seal_of([2**64 - 1, 0x11]) == "2:0000000000000010"


def test_a_root_counts_its_local_descendants_that_started_before_it_ended():
    provider, exporter, processor = TracerProvider(), InMemorySpanExporter(), SealProcessor()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    provider.add_span_processor(processor)
    tracer = provider.get_tracer("test")
    with tracer.start_as_current_span("root"):
        with tracer.start_as_current_span("child") as child:
            headers = {}
            propagate.inject(headers)
        under_child = trace.set_span_in_context(child)
        slow = tracer.start_span("slow", under_child)
        with tracer.start_as_current_span("server", propagate.extract(headers)):
            tracer.start_span("served").end()
    slow.end()
    tracer.start_span("late", under_child).end()

    spans = {span.name: span for span in exporter.get_finished_spans()}
    seals = {name: span.attributes["tracegate.seal"] for name, span in spans.items() if span.attributes}
    members = {"root": ["root", "child", "slow"], "server": ["server", "served"]}
    assert seals == {root: seal_of([spans[name].context.span_id for name in members[root]]) for root in members}
    assert not processor._tallies
