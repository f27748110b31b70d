"""Names for cases, which must be the same on every machine and every night.

They read like pytest's node ids. Those cannot serve, because they change with xdist's groups and with the root
directory, which without a configuration file depends on the paths given, even on whether the dump exists yet.
"""

import os
from pathlib import Path

import pytest

_PROJECT_MARKERS = ("pytest.toml", "pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg", "setup.py", ".git")
_ON_DISK = (pytest.Session, pytest.Directory, pytest.File)


def project_root(config: pytest.Config) -> Path:
    if config.inipath:
        return config.inipath.parent
    start = config.invocation_params.dir
    for folder in (start, *start.parents):
        if any((folder / marker).exists() for marker in _PROJECT_MARKERS):
            return folder
    return start


def name_of(node: pytest.Item | pytest.Collector, root: Path) -> str:
    """Such as `tests/test_agent.py::TestRefunds::test_small[eur]`."""
    names = [link.name for link in node.listchain() if not isinstance(link, _ON_DISK)]
    return "::".join([os.path.relpath(node.path, root), *names])


def name_of_fixture(request: pytest.FixtureRequest, root: Path) -> str:
    """Such as `tests/test_agent.py::answer (fixture)`, after the module, class or package that shares it."""
    sharer = "" if request.scope == "session" else name_of(request.node, root) + "::"
    return f"{sharer}{request.fixturename}{_parameter(request)} (fixture)"


def _parameter(request: pytest.FixtureRequest) -> str:
    if not hasattr(request, "param"):
        return ""
    # The text of any other value may hold an address.
    is_plain = isinstance(request.param, str | int | float)
    return f"[{request.param if is_plain else getattr(request, 'param_index', 0)}]"
