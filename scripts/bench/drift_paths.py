"""The paths through tg-drift and tg-show."""

import json
import random
from collections.abc import Iterator

from harness import Bench, report

LARGE = 100_000


def runs(seed: int, cases: int, trials: int, tools: int, skips: float) -> Iterator[bytes]:
    """An agent of about six calls a run, which varies its tools, their order and their arguments."""
    rng = random.Random(seed)
    for case in range(cases):
        usual = random.Random(case).sample(range(tools), 6)
        for trial in range(trials):
            plan = [tool for tool in usual if rng.random() > 0.15] + [rng.randrange(tools)]
            if rng.random() < 0.3:
                plan[:2] = reversed(plan[:2])
            if rng.random() < skips:
                plan = [tool for tool in plan if tool != 0]
            label = {"run_id": f"{seed}-{case}-{trial}", "case": f"case-{case}"}
            for tool in plan:
                args = {"id": f"item-{case}", "query": f"find {rng.randrange(10**6)}", f"mode_{tool}": rng.randrange(3)}
                call = {"name": f"tool_{tool}", "args": args, "status": "error" if rng.random() < 0.05 else "ok"}
                yield json.dumps(label | call).encode() + b"\n"
            yield json.dumps(label | {"kind": "run"}).encode() + b"\n"


def sides(bench: Bench, cases: int, trials: int, tools: int) -> str:
    baseline = bench.write("base", runs(bench.seed, cases, trials, tools, 0))
    candidate = bench.write("candidate", runs(bench.seed + 1, cases, trials, tools, 0.8))
    return f"{baseline} {candidate}"


def drift(bench: Bench) -> None:
    seconds = bench.time(f"tg-drift {sides(bench, 50, 4, 12)}", status=1)[0]
    report("`tg-drift`, 50 cases of 4 trials", f"{seconds * 1000:.0f} ms")
    for cases, tools in [(LARGE // 4, 12), (1, 12)]:
        command = f"tg-drift -q {sides(bench, cases, LARGE // cases, tools)} || [ $? = 1 ]"
        seconds, megabytes = bench.time(command)[0], bench.peak_megabytes(command)
        path = f"`tg-drift`, {LARGE:,} runs a side; cases: {cases:,}, tools: {tools:,}"
        report(path, f"{seconds:.1f} s, {megabytes:.0f} MB")


def show(bench: Bench) -> None:
    rows = bench.write("base", runs(bench.seed, 10_000, 1, 12, 0))
    text, page = bench.time(f"tg-show {rows}", f"tg-show {rows} --format html")
    report("`tg-show`, 10,000 runs", f"{text:.2f} s as text, {page:.2f} s as HTML")
