"""The seal: a count and a checksum of a run's spans, kept on its root span.

A reader that finds exactly those spans knows that none was lost on the way.
"""

import threading
from collections.abc import Collection
from dataclasses import dataclass, field

from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor
from opentelemetry.trace import SpanContext

SEAL = "tracegate.seal"

SpanKey = tuple[int, int]


def key_of(context: SpanContext) -> SpanKey:
    """A span id is unique only within its trace."""
    return context.trace_id, context.span_id


def format_seal(count: int, sum_of_ids: int) -> str:
    return f"{count}:{sum_of_ids % 2**64:016x}"


def seal_of(span_ids: Collection[int]) -> str:
    return format_seal(len(span_ids), sum(span_ids))


@dataclass
class _Tally:
    root: Span
    members: list[SpanKey] = field(default_factory=list)
    sum_of_ids: int = 0


class SealProcessor(SpanProcessor):
    """Seals each root span. Add it to a tracer provider, beside the processor that exports."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._tallies: dict[SpanKey, _Tally] = {}

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        with self._lock:
            if span.parent is None or span.parent.is_remote:
                self._count(span, _Tally(span))
            elif tally := self._tallies.get(key_of(span.parent)):
                self._count(span, tally)

    def on_end(self, span: ReadableSpan) -> None:
        key = key_of(span.context)
        with self._lock:
            tally = self._tallies.get(key)
            if tally and key == key_of(tally.root.context):
                for member in tally.members:
                    self._tallies.pop(member, None)

    def _count(self, span: Span, tally: _Tally) -> None:
        key = key_of(span.context)
        self._tallies[key] = tally
        tally.members.append(key)
        tally.sum_of_ids += span.context.span_id
        # An ended span cannot be changed, so the seal is kept current instead of being written at the end.
        tally.root.set_attribute(SEAL, format_seal(len(tally.members), tally.sum_of_ids))
