"""The user's own tracing goes on as before, and cannot thin the dump."""

import pytest

SET_UP = """
from opentelemetry.sdk.trace import SpanLimits, TracerProvider, sampling
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
exporter = InMemorySpanExporter()
def provider(**options):
    made = TracerProvider(**options)
    made.add_span_processor(SimpleSpanProcessor(exporter))
    return made
"""

TEST = """
def test_one():
    call("a")
    assert [(span.name, span.parent) for span in exporter.get_finished_spans()] == [("execute_tool a", None)]
"""

WHEN = {
    "at import": "trace.set_tracer_provider(provider())",
    "in a fixture": "@pytest.fixture(autouse=True, scope='session')\ndef own(): trace.set_tracer_provider(provider())",
    "after a test": "def test_first(): call('first'); trace.set_tracer_provider(provider())",
    "not global": "import functools\ncall = functools.partial(call, tracer=provider().get_tracer('own'))",
}


@pytest.mark.parametrize("when", WHEN)
def test_a_provider_of_the_user_gets_the_same_spans(suite, when):
    suite.write(SET_UP + WHEN[when] + TEST)
    assert suite.record().ret == 0
    assert ("test_one", ["a"]) in suite.runs()
    assert suite.is_proven()


def test_a_provider_that_was_set_before_the_plugin_started(suite):
    suite.write(SET_UP + "trace.set_tracer_provider(provider()); tracer.start_span('resolves the tracer')", "early")
    suite.write("from early import exporter" + TEST)
    suite.record("-p", "early").assert_outcomes(passed=1)
    assert suite.runs() == [("test_one", ["a"])]


def test_a_sampler_and_limits_take_nothing_from_the_dump(suite):
    options = "sampler=sampling.ALWAYS_OFF, span_limits=SpanLimits(max_attributes=1, max_attribute_length=4)"
    test = "def test_one(): call('lookup', text='x' * 99); assert not exporter.get_finished_spans()"
    suite.write(f"{SET_UP}trace.set_tracer_provider(provider({options}))\n{test}")
    suite.record().assert_outcomes(passed=1)
    assert [call["args"] for call in suite.rows("tool")] == [{"text": "x" * 99}]
    assert suite.is_proven()


def test_links_and_every_kind_of_value_are_read_back(suite):
    suite.write(r"""
        def test_one():
            with turn() as earlier: pass
            values = {"a": True, "b": 2**62, "c": float("nan"), "d": [1.5, 2.5], "e": b"x", "f": "\u00e9\n"}
            link = trace.Link(earlier.get_span_context())
            with tracer.start_span("t", links=[link], attributes=attributes("t") | values) as span:
                span.add_event("event", values)
    """)
    suite.record()
    (call,) = suite.rows("tool")
    assert [link["trace_id"] for link in call["links"]] == [call["trace_id"]]
    assert suite.rows("gap") == []


def test_without_the_flag_nothing_is_imported(suite):
    suite.pytester.makepyfile(test_a="import sys\ndef test_one(): assert 'opentelemetry' not in sys.modules")
    suite.pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_a_suite_that_traces_nothing_is_told_so_and_does_not_pass(suite):
    suite.write("def test_one(): pass")
    suite.record().stdout.fnmatch_lines(["tracegate: no test made a span*"])
    assert suite.is_held()
