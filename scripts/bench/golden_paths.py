"""Learning a golden folder, judging under rules, and the inputs on which a comparison could take quadratic time."""

import random
from collections.abc import Iterable, Iterator
from pathlib import Path

import spans
from harness import Bench, Row, copies, lines, report

LONG_RUN = 100_000


def noisy_runs(seed: int, cases: int, trials: int) -> Iterator[Row]:
    """An agent that swaps its lookups, adds a search, rewords its text and passes on an id."""
    rng = random.Random(seed)
    for case in range(cases):
        for trial in range(trials):
            ticket = f"T-{rng.getrandbits(32)}"
            calls: list[Row] = [
                {"name": "find_customer", "args": {"email": f"{case}@example.com"}, "result": {"id": case}},
                {"name": "get_order", "args": {"order": case}, "result": {"cents": 10 * case}},
            ]
            rng.shuffle(calls)
            calls += [{"name": "search", "args": {"query": f"rule {rng.random()}"}}] * (rng.random() < 0.3)
            calls += [
                {"name": "open_ticket", "args": {"text": f"a {rng.random()}", "level": 2}, "result": {"id": ticket}},
                {"name": "follow_up", "args": {"ticket": ticket, "at": rng.getrandbits(32), "customer": case}},
                {"name": "refund", "args": {"order": case, "cents": 10 * case}},
            ]
            yield from ({"run_id": f"{case}-{trial}", "case": f"case-{case}"} | call for call in calls)


def learning(bench: Bench) -> None:
    folder = bench.folder / "golden"
    for cases, trials in [(1000, 10), (1, 10_000), (1, 100_000)]:
        runs = bench.write("runs", lines(noisy_runs(bench.seed, cases, trials)))
        seconds = bench.time(f"rm -rf {folder}; tg-golden -q {folder} {runs}")[0]
        path = f"`tg-golden`, {cases:,} × {trials:,} runs of a case"
        report(path, f"{seconds:.2f} s")


def rules(bench: Bench) -> None:
    """The same rows on both sides, so that every verdict is the same with rules and without."""
    folder = bench.folder / "ruled"
    few = bench.write("few", lines(noisy_runs(bench.seed, 10, 10)))
    bench.once(f"tg-golden -q {folder} {few}")
    runs = bench.write("runs", lines(noisy_runs(bench.seed, 100_000, 1)))
    plain, ruled = bench.time(f"tg-diff -q {runs} {runs}", f"tg-diff -q {runs} {runs} --rules {folder}/rules.toml")
    report("`tg-diff` under every kind of rule", f"{ruled / plain:.2f}x without")


def golden_from_dump(bench: Bench) -> None:
    for shape, is_chatty in [("chatty", True), ("lean", False)]:
        stock = spans.otlp(spans.stock(bench.seed, is_chatty, 1))
        folder = bench.folder / f"golden-{shape}"
        bench.once(f"tg-golden -q {folder} {bench.write('one', [stock])}")
        dump = bench.write("dump", copies(stock, bench.megabytes * 10**6 // len(stock)))
        hashing, judging = bench.time(f"tg-fp -q {dump}", f"tg-diff -q {folder} {dump}")
        report(f"`tg-diff golden/ DUMP`, {shape}", f"{judging / hashing:.2f}x plain")


def reversed_calls(bench: Bench) -> None:
    def run(name: str, numbers: Iterable[int], overlap: bool, last: str) -> Path:
        calls: list[Row] = [
            {"name": "t", "args": {"n": number}, "start_ns": 1 + at, "end_ns": 2 * LONG_RUN if overlap else 1 + at}
            for at, number in enumerate(numbers)
        ]
        calls.append({"name": last, "args": {}, "start_ns": 3 * LONG_RUN})
        return bench.write(name, lines({"run_id": "r"} | call for call in calls))

    any_order = bench.write("any.toml", [b"[tool.t]\nany_order = true\n"])
    slowest = 0.0
    for overlap, flags in [(True, ""), (False, f"--rules {any_order}")]:
        base = run("base", range(LONG_RUN), overlap, "end")
        for status, last in enumerate(["end", "other"]):
            candidate = run("candidate", reversed(range(LONG_RUN)), overlap, last)
            slowest = max(slowest, bench.time(f"tg-diff -q {base} {candidate} {flags}", status=status)[0])
    report(f"{LONG_RUN:,} calls that may swap, reversed", f"at most {slowest:.2f} s")


def variants(bench: Bench) -> None:
    def runs(name: str, count: int) -> Path:
        """Runs of one case that share all calls but one, and may have lost some."""
        rows: list[Row] = []
        for number in range(count):
            label: Row = {"run_id": f"{name}-{number}", "case": "one"}
            for step in range(10):
                args = {"n": label["run_id"] if step == 5 else 0}
                rows.append(label | {"kind": "tool", "name": f"t{step}", "args": args})
            rows.append(label | {"kind": "run"})
        return bench.write(name, lines(rows))

    for count in (2000, 20_000):
        seconds = bench.time(f"tg-diff -q {runs('base', count)} {runs('candidate', count)}", status=1)[0]
        report(f"{count:,} variants against as many candidates", f"{seconds:.2f} s")


def many_tools(bench: Bench) -> None:
    count = 400
    rng = random.Random(bench.seed)
    orders = (rng.sample(range(count), count) for _ in range(5))
    rows: Iterator[Row] = (
        {"run_id": f"r{run}", "case": "one", "name": f"tool_{tool}_get", "args": {}}
        for run, order in enumerate(orders)
        for tool in order
    )
    runs, folder = bench.write("runs", lines(rows)), bench.folder / "golden"
    seconds = bench.time(f"rm -rf {folder}; tg-golden -q {folder} {runs}")[0]
    report(f"`tg-golden`, {count} tools in any order", f"{seconds:.2f} s")
    tables = 2000
    policy = bench.write("policy.toml", (b'[tool."tool_%d_*"]\nat_most = 9\n' % tool for tool in range(tables)))
    runs = bench.write("runs", lines(noisy_runs(bench.seed, 10_000, 1)))
    report(f"{tables:,} expectations on 10,000 runs", f"{bench.time(f'tg-diff -q {policy} {runs}')[0]:.2f} s")
