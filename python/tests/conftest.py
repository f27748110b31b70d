"""Runs small suites in a pytest of their own, and judges their dumps with the installed tools."""

import json
import subprocess
import textwrap

import pytest

AGENT = """
import contextlib, json
from opentelemetry import trace

tracer = trace.get_tracer("agent")

def attributes(name, **args):
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.arguments": json.dumps(args),
    }

def call(name, tracer=tracer, **args):
    with tracer.start_as_current_span(f"execute_tool {name}", attributes=attributes(name, **args)):
        pass

def turn(**extra):
    return tracer.start_as_current_span("invoke_agent", attributes={"gen_ai.operation.name": "invoke_agent", **extra})
"""

PRELUDE = "import asyncio, os, random, threading, time, pytest\nfrom agent import *\n"


class Suite:
    def __init__(self, pytester):
        self.pytester = pytester
        self.path = pytester.path
        pytester.makeini(
            "[pytest]\npythonpath = .\nfilterwarnings = error\nasyncio_default_fixture_loop_scope = function"
        )
        pytester.makepyfile(agent=AGENT)

    def write(self, source, name="test_a"):
        self.pytester.makepyfile(**{name: PRELUDE + textwrap.dedent(source)})

    def record(self, *flags, dump="night.jsonl"):
        return self.pytester.runpytest_subprocess("--tracegate", dump, *flags, timeout=120)

    def tool(self, *command):
        """The exit status and the rows of a tool."""
        done = subprocess.run(command, cwd=self.path, capture_output=True, text=True)
        return done.returncode, [json.loads(line) for line in done.stdout.splitlines()]

    def rows(self, kind):
        return [row for row in self.tool("tg-reduce", "night.jsonl")[1] if row["kind"] == kind]

    def runs(self):
        """Each run as its case without the file, and the names of its calls."""
        calls = self.rows("tool")
        return sorted(
            (run["case"].split("::", 1)[-1], [call["name"] for call in calls if call["run_id"] == run["run_id"]])
            for run in self.rows("run")
        )

    def is_proven(self):
        status, receipts = self.tool("tg-gate", "night.jsonl")
        return status == 0 and all("seal" in receipt["basis"] for receipt in receipts)

    def is_held(self):
        return self.tool("tg-gate", "night.jsonl")[0] == 2


@pytest.fixture
def suite(pytester, monkeypatch):
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)
    return Suite(pytester)
