"""The pytest plugin's flags. Without `--tracegate` it does nothing, and OpenTelemetry is not imported."""

import argparse

import pytest

_RECORDING = "tracegate-recording"
# With these, pytest runs no test, and the last recording must stay.
_LISTING_OPTIONS = (
    "help",
    "version",
    "markers",
    "collectonly",
    "showfixtures",
    "show_fixtures_per_test",
    "setuponly",
    "setupplan",
    "cacheshow",
)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tracegate", "recording agent runs for tracegate")
    group.addoption("--tracegate", metavar="FILE", help="Record each test's spans in FILE, as one sealed run.")
    group.addoption("--tracegate-trials", metavar="N", type=int, help="Run each test N times, as trials of one case.")


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    # This early, so that a conftest.py that fails to load does not leave the last recording in place.
    _start_recording(early_config, early_config.known_args_namespace)


def pytest_configure(config: pytest.Config) -> None:
    # A plugin that a conftest.py names is loaded too late for the hook above.
    _start_recording(config, config.option)
    trials = config.option.tracegate_trials
    if trials is not None:
        from .trials import Trials

        config.pluginmanager.register(Trials(trials))


def _start_recording(config: pytest.Config, options: argparse.Namespace) -> None:
    if options.tracegate_trials is not None and (options.tracegate is None or options.tracegate_trials < 1):
        raise pytest.UsageError("--tracegate-trials needs a number from 1 up, and --tracegate FILE")
    only_lists = any(getattr(options, name, None) for name in _LISTING_OPTIONS)
    if options.tracegate is None or only_lists or config.pluginmanager.has_plugin(_RECORDING):
        return
    if pytest.version_tuple < (8,):
        raise pytest.UsageError("--tracegate needs pytest 8 or later")
    from .session import Recording

    config.pluginmanager.register(Recording(config, options.tracegate), _RECORDING)
