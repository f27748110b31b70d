"""Notices child processes that run Python afresh.

Such a child may run the agent's code, and none of its spans reach the recorder, so no seal can vouch for a run that it
works for. A forked child is not one of these: it keeps the recorder. Nor is any other program, such as a tool's `git`.
"""

import functools
import multiprocessing
import os
import re
import subprocess
import sys
import weakref
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from typing import Any

import pytest

_PYTHON = re.compile(r"(^|[/\s])(python|pypy)[\d.]*t?($|\s)")
_spawned: weakref.WeakSet[BaseProcess] = weakref.WeakSet()


def install(patch: pytest.MonkeyPatch, on_start: Callable[[], None]) -> None:
    """Calls `on_start` for each such child, until `patch` is undone."""
    start = BaseProcess.start
    open_program = subprocess.Popen.__init__

    @functools.wraps(start)
    def start_watched(process: BaseProcess) -> None:
        start(process)
        if (getattr(process, "_start_method", None) or multiprocessing.get_start_method()) != "fork":
            _spawned.add(process)
            on_start()

    @functools.wraps(open_program)
    def open_watched(program: "subprocess.Popen[Any]", *args: Any, **kwargs: Any) -> None:
        open_program(program, *args, **kwargs)
        if _names_python(program.args):
            on_start()

    patch.setattr(BaseProcess, "start", start_watched)
    patch.setattr(subprocess.Popen, "__init__", open_watched)


def has_live_worker() -> bool:
    """Whether a spawned process still runs. A pool that one test starts may work for the next."""
    return bool(_spawned) and any(child in _spawned for child in multiprocessing.active_children())


def _names_python(command: Any) -> bool:
    words = [command] if isinstance(command, (str, bytes, os.PathLike)) else command
    return any(word == sys.executable or _PYTHON.search(word) for word in map(os.fsdecode, words))
