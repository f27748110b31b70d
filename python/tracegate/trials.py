"""Repeats each test. A trial is the same pytest item run again, so its name, marks and snapshots stay as they are."""

from collections.abc import Generator

import pytest


class Trials:
    def __init__(self, count: int) -> None:
        self._count = count
        self._is_repeating = False

    # The outermost wrapper, so that other plugins' timeouts and reruns apply to each trial alone.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        if not self._is_repeating:
            self._run_all_but_the_last(item)
        return (yield)

    def _run_all_but_the_last(self, item: pytest.Item) -> None:
        self._is_repeating = True
        try:
            for _ in range(self._count - 1):
                if item.session.shouldfail or item.session.shouldstop:
                    break
                # pytest tears down what the next item does not share: here, the test's own fixtures alone.
                item.ihook.pytest_runtest_protocol(item=item, nextitem=item.parent)
        finally:
            self._is_repeating = False
