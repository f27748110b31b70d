"""One run in the dump: a root span, and copies of the spans that were started under it.

The root exists only in the dump. The program's own spans keep their parents and traces, so that tests and exporters
see what they would see without the plugin. Every span that is started is counted in the seal, so one that never ends
holds its run.
"""

import mmap
import os
import secrets
import time
from collections import Counter
from dataclasses import dataclass

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import Link, SpanContext, Status, StatusCode

from .seal import SEAL, seal_of

_CASE = "test.case.name"
_SCOPE = InstrumentationScope("tracegate.pytest")
# On an inner span, these would split the run or rename it. They are kept under a prefix.
_ROOT_KEYS = {_CASE, "case.id", "run.id", "run_id", SEAL}


@dataclass(frozen=True)
class Place:
    """Where a started span goes in the dump."""

    run: "Run"
    context: SpanContext
    parent: SpanContext
    start_time: int


class Run:
    def __init__(self, case: str) -> None:
        self.case = case
        self.has_failed = False
        self.may_lack_spans = False
        # Not from `random`, which suites often seed alike for every test.
        self.root = SpanContext(secrets.randbits(128), secrets.randbits(64), is_remote=False)
        self.span_ids = {self.root.span_id}
        self.open_spans: dict[int, str] = {}
        self._start_time = time.time_ns()
        self._clock_readings: Counter[int] = Counter()
        self._pid = os.getpid()
        self._fork_flag: mmap.mmap | None = None

    def has_spans(self) -> bool:
        return len(self.span_ids) > 1 or self._has_spans_of_a_fork()

    def prepare_to_fork(self) -> None:
        """Shares one byte with the child, by which it tells that it started spans which the seal cannot count."""
        if self._fork_flag is None:
            self._fork_flag = mmap.mmap(-1, 1)

    def is_in_a_fork(self) -> bool:
        return os.getpid() != self._pid

    def _has_spans_of_a_fork(self) -> bool:
        return self._fork_flag is not None and self._fork_flag[0] == 1

    def start(self, span: ReadableSpan, parent: SpanContext) -> Place:
        if self._fork_flag is not None and self.is_in_a_fork():
            self._fork_flag[0] = 1
        # The SDK's ids do come from `random`, and repeat if it is seeded again.
        is_taken = span.context.span_id in self.span_ids
        span_id = secrets.randbits(64) if is_taken else span.context.span_id
        self.span_ids.add(span_id)
        self.open_spans[span_id] = span.name
        context = SpanContext(self.root.trace_id, span_id, is_remote=False)
        return Place(self, context, parent, self._distinct(span.start_time))

    def end(self, span: ReadableSpan, place: Place, links: list[Link]) -> ReadableSpan:
        """The span as the dump has it."""
        del self.open_spans[place.context.span_id]
        attributes = {
            f"tracegate.inner.{key}" if key in _ROOT_KEYS else key: value
            for key, value in (span.attributes or {}).items()
        }
        return ReadableSpan(
            name=span.name,
            context=place.context,
            parent=place.parent,
            resource=span.resource,
            attributes=attributes,
            events=span.events,
            links=links,
            kind=span.kind,
            status=span.status,
            start_time=place.start_time,
            end_time=self._distinct(span.end_time),
            instrumentation_scope=span.instrumentation_scope,
        )

    def root_span(self) -> ReadableSpan:
        attributes = {_CASE: self.case, "run.id": f"{self.case}#{self.root.span_id:016x}"}
        if not self.may_lack_spans and not self._has_spans_of_a_fork():
            attributes[SEAL] = seal_of(self.span_ids)
        return ReadableSpan(
            name=self.case,
            context=self.root,
            resource=Resource.get_empty(),
            attributes=attributes,
            status=Status(StatusCode.ERROR if self.has_failed else StatusCode.OK),
            start_time=self._start_time,
            end_time=time.time_ns(),
            instrumentation_scope=_SCOPE,
        )

    def _distinct(self, reading: int | None) -> int:
        """Adds a nanosecond for each repeat of a time. Under a frozen clock, calls would otherwise have no order."""
        reading = int(reading or 0)
        repeats = self._clock_readings[reading]
        self._clock_readings[reading] += 1
        return reading + repeats
