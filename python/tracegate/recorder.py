"""Gives each span to a run, and writes the runs to the dump.

A span belongs to the run that is current when it starts, so it needs no context to be passed to its thread or task.
The exception is work that a finished test left behind, which stays with that test. Spans wait in memory until their
run is kept or discarded; those that end later, or in a forked child, are written at once.
"""

import os
import threading

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor
from opentelemetry.trace import Link

from . import children
from .dump import Dump
from .run import Place, Run
from .seal import SpanKey, key_of

OUTSIDE_TESTS = "(outside tests)"


class Recorder:
    def __init__(self, dump: Dump) -> None:
        self.dump = dump
        self.kept: list[Run] = []
        self.overran: set[str] = set()
        self._is_stopped = False
        # Reentrant, since the garbage collector may end a span at any point.
        self._lock = threading.RLock()
        self._places: dict[SpanKey, Place] = {}
        self._waiting: dict[Run, list[ReadableSpan]] = {}
        self._finished_tests: set[Run] = set()
        self._discarded: set[Run] = set()
        self._current = [self.open(OUTSIDE_TESTS)]
        os.register_at_fork(
            before=self._before_fork, after_in_parent=self._lock.release, after_in_child=self._lock.release
        )

    def make_watcher(self) -> SpanProcessor:
        return _Watcher(self)

    def open(self, case: str) -> Run:
        run = Run(case)
        with self._lock:
            self._waiting[run] = []
        return run

    def enter(self, run: Run) -> None:
        """Makes a run the current one."""
        with self._lock:
            # If an earlier test left its span current, that span is no sign of whose work follows.
            inherited = key_of(trace.get_current_span().get_span_context())
            if inherited in self._places and self._places[inherited].run in self._finished_tests:
                del self._places[inherited]
            self._current.append(run)
            run.may_lack_spans |= children.has_live_worker()

    def note_unrecorded_child(self) -> None:
        with self._lock:
            if self._current:
                self._current[-1].may_lack_spans = True

    def leave(self, run: Run) -> None:
        with self._lock:
            if run in self._current:
                self._current.remove(run)

    def finish_test(self, run: Run, *, counts: bool) -> None:
        with self._lock:
            self._finished_tests.add(run)
            self.close(run, counts=counts)

    def close(self, run: Run, *, counts: bool = True) -> None:
        """Writes a run, unless it does not count or has nothing to tell."""
        with self._lock:
            self.leave(run)
            spans = self._waiting.pop(run, None)
            if spans is None or run.is_in_a_fork():
                return
            if counts and (run.has_spans() or run.has_failed):
                self.dump.append([*spans, run.root_span()])
                self.kept.append(run)
            else:
                self._discarded.add(run)

    def close_all(self) -> None:
        with self._lock:
            for run in list(self._waiting):
                self.close(run)

    def stop(self) -> None:
        """Lets the dump be closed, though threads may still end spans."""
        with self._lock:
            self._is_stopped = True

    def start(self, span: Span) -> Place | None:
        with self._lock:
            if not self._current:
                return None
            run = self._current[-1]
            parent = self._places.get(key_of(span.parent)) if span.parent else None
            if parent and parent.run in self._finished_tests:
                # A worker that the finished test started may be working for the current one, which is then not whole.
                run.may_lack_spans = True
                run = parent.run
                self.overran.add(run.case)
            place = run.start(span, parent.context if parent and parent.run is run else run.root)
            self._places[key_of(span.context)] = place
            return place

    def end(self, span: ReadableSpan, place: Place) -> None:
        with self._lock:
            placed = place.run.end(span, place, [self._redirect(link) for link in span.links])
            if place.run in self._waiting and not place.run.is_in_a_fork():
                self._waiting[place.run].append(placed)
            elif place.run not in self._discarded and not self._is_stopped:
                self.dump.append([placed])

    def _redirect(self, link: Link) -> Link:
        target = self._places.get(key_of(link.context))
        return Link(target.context, link.attributes) if target else link

    def _before_fork(self) -> None:
        # Held across the fork, or the child could inherit it from a thread that the child does not have.
        self._lock.acquire()
        for run in self._current:
            run.prepare_to_fork()


class _Watcher(SpanProcessor):
    """Follows one span from its start to its end."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._place: Place | None = None

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        self._place = self._recorder.start(span)

    def on_end(self, span: ReadableSpan) -> None:
        if self._place:
            self._recorder.end(span, self._place)
