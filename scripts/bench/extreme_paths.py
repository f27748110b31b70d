"""Inputs of an extreme shape, on which time or memory could grow faster than their size."""

import spans
from harness import Bench, Row, lines, report

ARGUMENT_BYTES = 100_000_000
LONG_RUN = 100_000
TINY_RUNS = 1_000_000


def measure(bench: Bench, path: str, commands: dict[str, str]) -> None:
    figures = []
    for name, command in commands.items():
        seconds, errors = bench.once(f"/usr/bin/env time -f %M {command} > /dev/null")
        figures.append(f"`{name}` {seconds:.1f} s, {int(errors.split()[-1]) * 1024 / 1e6:.0f} MB")
    report(path, "; ".join(figures))


def huge_argument(bench: Bench) -> None:
    args = '{"samples":[' + "1," * (ARGUMENT_BYTES // 2) + "1]}"
    call: dict[str, str | int] = {"gen_ai.tool.name": "plot", "gen_ai.tool.call.arguments": args}
    dump = bench.write("other", [spans.otlp([spans.Span("ab" * 16, "cd" * 8, "", "plot", 1, 2, call)])])
    commands = {tool: f"{tool} -q {dump}" for tool in ("tg-reduce", "tg-fp", "tg-gate")}
    measure(bench, "one array argument of 100 MB", commands | {"tg-diff": f"tg-diff -q {dump} {dump}"})


def one_long_run(bench: Bench) -> None:
    calls: list[Row] = [{"run_id": "r", "name": "lookup", "args": {"n": n}, "status": "ok"} for n in range(LONG_RUN)]
    rows = bench.write("other", lines(calls))
    plan = bench.write("plan", lines(reversed(calls)))
    commands = {
        "tg-gate --health": f"tg-gate -q {rows} --plan {plan} --health {bench.folder / 'health'}",
        "tg-fp --otlp": f"tg-fp -q --otlp {rows}",
    }
    measure(bench, f"one run of {LONG_RUN:,} calls", commands)


def tiny_runs(bench: Bench) -> None:
    def run(number: int) -> bytes:
        ids = b'"run_id":"run-%d","trace_id":"%032x"' % (number, number + 1)
        call = b'{"kind":"tool",%s,"span_id":"%016x","name":"lookup","args":{"n":%d}}\n' % (ids, 2, number)
        return call + b'{"kind":"run",%s,"span_id":"%016x"}\n' % (ids, 1)

    rows = bench.write("other", map(run, range(TINY_RUNS)))
    commands = {"tg-gate": f"tg-gate -q {rows}", "tg-diff": f"tg-diff -q {rows} {rows}"}
    measure(bench, f"{TINY_RUNS:,} runs of one call", commands)
