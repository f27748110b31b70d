"""The dump file, which the processes of one pytest session share.

Its first line marks it as the plugin's own, and no other file is ever replaced. Until the session has finished, that
line is a span which holds the dump, so that no crash can leave what reads as a whole recording.
"""

import fcntl
import os
from collections.abc import Iterable
from pathlib import Path

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext

from . import otlp

_RESOURCE = Resource({"telemetry.distro.name": "tracegate-pytest"})
_UNFINISHED_CASE = "(pytest did not finish)"
_UNFINISHED_LINE = otlp.encode_line(
    [
        ReadableSpan(
            name=_UNFINISHED_CASE,
            context=SpanContext(trace_id=1, span_id=1, is_remote=False),
            resource=_RESOURCE,
            instrumentation_scope=InstrumentationScope("tracegate.pytest"),
            attributes={"run.id": _UNFINISHED_CASE, "test.case.name": _UNFINISHED_CASE, "tracegate.gap": "unfinished"},
            start_time=0,
            end_time=0,
        )
    ]
)
_SIGNATURE = _UNFINISHED_LINE[: _UNFINISHED_LINE.index(b'"scopeSpans"')]
_FINISHED_LINE = (_SIGNATURE + b'"scopeSpans":[]}]}').ljust(len(_UNFINISHED_LINE) - 1) + b"\n"


class Dump:
    """An open dump. The first process to open it is its owner, and starts it afresh."""

    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_file():
            raise OSError("it is not a regular file")
        path.parent.mkdir(parents=True, exist_ok=True)
        # Each unbuffered append is one system call, so the lines of several processes do not mix.
        self._appender = path.open("ab", buffering=0)
        self._head = path.open("r+b", buffering=0)
        self.is_owner = self._lock()
        if self.is_owner:
            self._start_afresh()

    def append(self, spans: Iterable[ReadableSpan]) -> None:
        line = otlp.encode_line(spans)
        if self._appender.write(line) != len(line):
            raise OSError(f"{self._appender.name}: a write was cut short; is the disk full?")

    def mark_finished(self) -> None:
        os.pwrite(self._head.fileno(), _FINISHED_LINE, 0)

    def close(self) -> None:
        self._appender.close()
        self._head.close()

    def _lock(self) -> bool:
        try:
            # Unlike flock, this lock is not passed to a forked child, which may outlive the session.
            fcntl.lockf(self._head, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            return False
        return True

    def _start_afresh(self) -> None:
        if self._head.read(len(_SIGNATURE)) not in (b"", _SIGNATURE):
            self.close()
            raise OSError("it is not a dump from pytest --tracegate, so it was left alone; name another file")
        self._head.truncate(0)
        self._appender.write(_UNFINISHED_LINE)
