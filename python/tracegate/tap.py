"""Sees every span of the OpenTelemetry SDK in this process, whichever provider makes it.

The global provider can be set only once, and belongs to the user, who may set it at any time or never. So the tap
wraps the SDK's tracer class instead. This is the only module that touches OpenTelemetry's private names.
"""

import copy
from collections.abc import Callable
from typing import Any

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import SpanLimits, SpanProcessor, SynchronousMultiSpanProcessor, Tracer, TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_ON, Decision, Sampler, SamplingResult

_NO_LIMITS = SpanLimits(*[SpanLimits.UNSET] * 8)


def install(patch: pytest.MonkeyPatch, make_watcher: Callable[[], SpanProcessor]) -> None:
    """Gives each new span a watcher of its own, until `patch` is undone."""
    _watch_tracers(patch, make_watcher)
    _stand_in_for_missing_provider(patch)


def _watch_tracers(patch: pytest.MonkeyPatch, make_watcher: Callable[[], SpanProcessor]) -> None:
    start_span = Tracer.start_span

    def start_watched_span(tracer: Tracer, *args: Any, **kwargs: Any) -> trace.Span:
        processors = SynchronousMultiSpanProcessor()  # type: ignore[no-untyped-call]
        processors.add_span_processor(tracer.span_processor)
        # Last, so that it sees what the user's processors add or redact.
        processors.add_span_processor(make_watcher())
        watched = copy.copy(tracer)
        watched.span_processor = processors
        watched.sampler = _RecordAll(tracer.sampler)
        watched._span_limits = _NO_LIMITS
        return start_span(watched, *args, **kwargs)

    patch.setattr(Tracer, "start_span", start_watched_span)


def _stand_in_for_missing_provider(patch: pytest.MonkeyPatch) -> None:
    stand_in = TracerProvider(sampler=ALWAYS_ON, shutdown_on_exit=False)
    resolve = vars(trace.ProxyTracer)["_tracer"].fget

    def resolve_or_stand_in(proxy: trace.ProxyTracer) -> trace.Tracer:
        tracer: trace.Tracer = resolve(proxy)
        if tracer is not proxy._noop_tracer:
            return tracer
        return stand_in.get_tracer(proxy._instrumenting_module_name, proxy._instrumenting_library_version)

    patch.setattr(trace.ProxyTracer, "_tracer", property(resolve_or_stand_in))


class _RecordAll(Sampler):
    """Records what a sampler would drop. Such a span is still not marked as sampled, so exporters leave it out."""

    def __init__(self, sampler: Sampler) -> None:
        self._sampler = sampler

    def should_sample(
        self,
        parent_context: Any,
        trace_id: int,
        name: str,
        kind: Any = None,
        attributes: Any = None,
        *args: Any,
        **kwargs: Any,
    ) -> SamplingResult:
        result = self._sampler.should_sample(parent_context, trace_id, name, kind, attributes, *args, **kwargs)
        if result.decision is not Decision.DROP:
            return result
        return SamplingResult(Decision.RECORD_ONLY, attributes, result.trace_state)

    def get_description(self) -> str:
        return self._sampler.get_description()
