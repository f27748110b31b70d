"""Thousands of what there are usually a few of: agents, turns, tools, orders and rules."""

import random
from collections.abc import Iterator
from itertools import chain

from harness import Bench, Row, lines, report


def step(ids: Row, number: int, tool: str, is_lost: bool = False) -> Iterator[Row]:
    """A request, the call that it asks for, and the prompt that closes the turn."""
    call: Row = {"name": tool, "call_id": f"c{number}"}
    yield ids | {"kind": "model", "start_ns": 9 * number + 1, "requested": [call]}
    if not is_lost:
        yield ids | call | {"kind": "tool", "start_ns": 9 * number + 2, "args": {"n": number}}
    yield ids | {"kind": "model", "start_ns": 9 * number + 3, "history": [call], "closing": True}


def sub_agents(bench: Bench) -> None:
    def run(side: str, agents: int) -> Iterator[Row]:
        for number in range(agents):
            yield from step({"run_id": "r", "agent": f"{side}-{number}"}, number, "work")
        yield {"kind": "run", "run_id": "r"}

    count = 10_000
    base, candidate = bench.write("base", lines(run("a", count))), bench.write("candidate", lines(run("b", count - 1)))
    seconds = bench.time(f"tg-diff -q {base} {candidate}", status=2)[0]
    report(f"`tg-diff`, {count:,} sub-agents with new names", f"{seconds:.2f} s")


def long_conversation(bench: Bench) -> None:
    def turn(number: int) -> Iterator[Row]:
        ids: Row = {"run_id": f"{number + 1:032x}", "trace_id": f"{number + 1:032x}", "conversation": "one"}
        yield from step(ids, number, "work", is_lost=True)
        yield ids | {"kind": "run", "start_ns": 9 * number + 1}

    count = 20_000
    rows = bench.write("runs", lines(chain.from_iterable(map(turn, range(count)))))
    seconds = bench.time(f"tg-gate -q {rows}", status=2)[0]
    report(f"`tg-gate`, a conversation of {count:,} turns that lost their calls", f"{seconds:.2f} s")


def orphans(bench: Bench) -> None:
    count, trace = 10_000, "ab" * 16
    logged: list[Row] = []
    exported: list[Row] = []
    for number in range(1, count + 1):
        call: Row = {"kind": "tool", "trace_id": trace, "span_id": f"call-{number}", "name": "work", "args": {}}
        gap: Row = {"kind": "gap", "trace_id": trace, "reason": "missing_parent", "missing_span_id": f"root-{number}"}
        logged += [call | {"run_id": f"r{number}"}, {"kind": "run", "run_id": f"r{number}"}]
        exported += [call | {"run_id": trace}, gap | {"run_id": trace}]
    rows, log = bench.write("runs", lines(exported)), bench.write("base", lines(logged))
    seconds = bench.time(f"tg-gate -q {rows} --emitted {log}", status=2)[0]
    report(f"`tg-gate --emitted`, {count:,} runs of one trace that lost their roots", f"{seconds:.2f} s")


def orders(bench: Bench) -> None:
    count, rng = 2000, random.Random(bench.seed)

    def runs(side: str) -> Iterator[Row]:
        for number in range(count):
            for at, tool in enumerate(rng.sample(range(12), 12)):
                # The first two start together.
                yield {"run_id": f"{side}{number}", "case": "one", "name": f"t{tool}", "args": {}, "start_ns": at or 1}

    base, candidate = bench.write("base", lines(runs("a"))), bench.write("candidate", lines(runs("b")))
    seconds = bench.time(f"tg-diff -q {base} {candidate}", status=1)[0]
    report(f"`tg-diff`, {count:,} orders of the same calls against as many", f"{seconds:.2f} s")


def case_globs(bench: Bench) -> None:
    count = 2000
    tables = (b'[case."*test[%d]".tool.work]\nat_least = 1\n' % number for number in range(count))
    rows: Iterator[Row] = ({"run_id": n, "case": f"a.py::test[{n}]", "name": "work", "args": {}} for n in range(count))
    seconds = bench.time(f"tg-diff -q {bench.write('policy.toml', tables)} {bench.write('runs', lines(rows))}")[0]
    report(f"`tg-diff`, {count:,} globs of cases on as many cases", f"{seconds:.2f} s")


def long_results(bench: Bench) -> None:
    calls, rng = 200, random.Random(bench.seed)
    rows: Iterator[Row] = (
        {
            "run_id": run,
            "case": run // 5,
            "name": f"t{at % 10}",
            "args": {"n": at} | {key: rng.getrandbits(48) for key in ("key", "at", "nonce")},
            "result": f"lorem ipsum dolor item-{rng.getrandbits(20)} " * 130,
        }
        for run in range(50)
        for at in range(calls)
    )
    runs, folder = bench.write("runs", lines(rows)), bench.folder / "golden"
    seconds = bench.time(f"rm -rf {folder}; tg-golden -q {folder} {runs}")[0]
    report(f"`tg-golden`, 50 runs of {calls} calls with volatile arguments and long results", f"{seconds:.2f} s")


def many_shifts(bench: Bench) -> None:
    count = 1000

    def runs(side: str) -> Iterator[Row]:
        for run in range(12):
            yield from ({"run_id": run, "name": f"t{tool}", "args": {"x": side}} for tool in range(count))

    base, candidate = bench.write("base", lines(runs("a"))), bench.write("candidate", lines(runs("b")))
    seconds = bench.time(f"tg-drift -q {base} {candidate}", status=1)[0]
    report(f"`tg-drift`, {count:,} tools that all shift", f"{seconds:.2f} s")


ALL = [sub_agents, long_conversation, orphans, orders, case_globs, long_results, many_shifts]
