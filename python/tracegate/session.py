"""The pytest hooks of a recording: where runs begin and end, and whether the session came to its end.

A test's run covers its setup, call and teardown. A fixture that tests share has a run of its own, since it would
otherwise land in whichever test came first. Under xdist, each worker appends to the dump that the controller owns.
"""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from . import cases, children, tap
from .dump import Dump
from .recorder import OUTSIDE_TESTS, Recorder
from .run import Run

_MOST_NOTES = 10


class Recording:
    def __init__(self, config: pytest.Config, path: str) -> None:
        self._config = config
        self._path = path
        try:
            self._dump = Dump(config.invocation_params.dir / Path(path).expanduser())
        except OSError as error:
            raise pytest.UsageError(f"--tracegate {path}: {error.strerror or error}") from error
        self._recorder = Recorder(self._dump)
        self._project_root = cases.project_root(config)
        self._test: Run | None = None
        self._is_first_attempt = True
        self._is_skipped = False
        self._fixtures: dict[object, Run] = {}
        self._ran_every_test = False
        self._lost_a_worker = False
        self._run_count = 0
        self._notes: list[str] = []

        patch = pytest.MonkeyPatch()
        tap.install(patch, self._recorder.make_watcher)
        children.install(patch, self._recorder.note_unrecorded_child)
        config.add_cleanup(self._dump.close)
        config.add_cleanup(self._recorder.stop)
        config.add_cleanup(patch.undo)

    def pytest_configure(self) -> None:
        is_worker = hasattr(self._config, "workerinput")
        if is_worker and self._dump.is_owner:
            raise pytest.UsageError("--tracegate needs xdist's workers to be on this machine")
        if not is_worker and not self._dump.is_owner:
            raise pytest.UsageError(f"--tracegate {self._path}: another pytest session is writing it")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        result = yield
        self._ran_every_test = True
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self._begin_attempt(item)
        self._is_first_attempt = True
        try:
            result = yield
        except BaseException:
            # An interrupted test is no evidence of what the agent does.
            self._end_attempt(counts=False)
            raise
        self._end_attempt(counts=not self._is_skipped)
        return result

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, object, object]:
        # A second setup is a rerun. As in pytest's own verdict, only the last attempt counts.
        if self._test and not self._is_first_attempt:
            self._end_attempt(counts=False)
            self._begin_attempt(item)
        self._is_first_attempt = False
        return (yield)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._test is None:
            return
        is_expected_failure = report.skipped and hasattr(report, "wasxfail")
        is_subtest = hasattr(report, "context")
        if report.failed or (is_expected_failure and self._test.has_spans()):
            self._test.has_failed = True
            self._is_skipped = False
        elif report.skipped and not is_subtest and not self._test.has_failed and report.when != "teardown":
            self._is_skipped = True

    def _begin_attempt(self, item: pytest.Item) -> None:
        self._test = self._recorder.open(cases.name_of(item, self._project_root))
        self._is_skipped = False
        self._recorder.enter(self._test)

    def _end_attempt(self, *, counts: bool) -> None:
        if self._test:
            self._recorder.finish_test(self._test, counts=counts)
        self._test = None

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: object, request: pytest.FixtureRequest
    ) -> Generator[None, object, object]:
        if request.scope == "function":
            return (yield)
        run = self._recorder.open(cases.name_of_fixture(request, self._project_root))
        self._fixtures[fixturedef] = run
        self._recorder.enter(run)
        try:
            return (yield)
        except pytest.skip.Exception:
            self._recorder.close(run, counts=False)
            raise
        except Exception:
            run.has_failed = run.has_spans()
            raise
        finally:
            self._recorder.leave(run)
            # Finalizers run in reverse, so this one comes just before the fixture's own teardown.
            request.addfinalizer(lambda: self._recorder.enter(run))

    def pytest_fixture_post_finalizer(self, fixturedef: object) -> None:
        if run := self._fixtures.pop(fixturedef, None):
            self._recorder.close(run)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        output = getattr(node, "workeroutput", {})
        if error or "tracegate" not in output:
            self._lost_a_worker = True
            return
        run_count, notes = output.pop("tracegate")
        self._run_count += run_count
        self._notes += notes

    # First, since some suites leave this hook by `os._exit`, with every test recorded.
    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self._recorder.close_all()
        self._run_count += len(self._recorder.kept)
        self._notes += [note for run in self._recorder.kept for note in _notes_on(run)]
        self._notes += [f"{case} went on making spans after it ended" for case in sorted(self._recorder.overran)]
        if hasattr(self._config, "workeroutput"):
            self._config.workeroutput["tracegate"] = (self._run_count, self._notes)
        elif self._is_whole():
            self._dump.mark_finished()

    def _is_whole(self) -> bool:
        return self._ran_every_test and not self._lost_a_worker

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        plural = "" if self._run_count == 1 else "s"
        terminalreporter.write_line(f"tracegate: {self._run_count} run{plural} written to {self._path}")
        notes = list(dict.fromkeys(self._notes))
        if not self._is_whole():
            notes.insert(0, "the session did not record every test, so the dump will be held")
        elif self._run_count == 0:
            notes.insert(0, "no test made a span: turn on your framework's OpenTelemetry instrumentation")
        if len(notes) > _MOST_NOTES:
            notes[_MOST_NOTES:] = [f"and {len(notes) - _MOST_NOTES} more"]
        for note in notes:
            terminalreporter.write_line(f"tracegate: {note}", yellow=True)


def _notes_on(run: Run) -> list[str]:
    notes = []
    if run.case == OUTSIDE_TESTS:
        notes.append(f"spans that started outside any test are in the case {OUTSIDE_TESTS!r}")
    if run.open_spans:
        name = next(iter(run.open_spans.values()))
        notes.append(f"{run.case} will be held: its span {name!r} never ended")
    return notes
