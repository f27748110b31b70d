"""The paths through tg-gate and tg-diff, and start-up."""

import json
import random
import subprocess
import time
from collections.abc import Iterator

import spans
from harness import Bench, report

ROWS = 1_000_000
LONG_RUN = 10_000


def rows(seed: int, runs: int) -> Iterator[bytes]:
    """A million rows as tg-fp writes them, half of them calls."""
    rng = random.Random(seed)
    for run in range(runs):
        shared, root = f'"run_id":"run-{run}","trace_id":"{rng.getrandbits(128):032x}"', f"{rng.getrandbits(64):016x}"
        for step in range(ROWS // runs // 2):
            start, call = 1_800_000_000 * 10**9 + step * 10, f'"name":"tool_{step % 7}","call_id":"call_{step:024}"'
            model, tool = (f'{shared},"span_id":"{rng.getrandbits(64):016x}","run_span_id":"{root}"' for _ in "mt")
            yield (
                f'{{"kind":"model",{model},"model":"model-a","start_ns":"{start}","requested":[{{{call}}}]}}\n'
                f'{{"kind":"tool",{tool},{call},"start_ns":"{start + 1}","end_ns":"{start + 2}","status":"unset",'
                f'"tool_fingerprint":"{rng.getrandbits(256):064x}"}}\n'
            ).encode()
        yield f'{{"kind":"run",{shared},"span_id":"{root}","name":"agent","status":"unset"}}\n'.encode()


def judges(bench: Bench) -> None:
    for runs in (10, 100_000):
        path = bench.write("other", rows(bench.seed, runs))
        for tool, command, sides in [("tg-gate", f"tg-gate {path}", 1), ("tg-diff", f"tg-diff {path} {path}", 2)]:
            rate = sides * (ROWS + runs) / bench.time(command)[0] / 1e6
            size = bench.peak_megabytes(command) * 1e6 / (sides * ROWS / 2)
            report(f"`{tool}` on rows, {runs:,} runs", f"{rate:.1f} million rows/s, {size:.0f} bytes a call")


def long_runs(bench: Bench) -> None:
    def run(name: str, numbers: list[int], is_parallel: bool) -> str:
        times = {"start_ns": "1", "end_ns": "9"} if is_parallel else {}
        calls = ({"run_id": "r", "name": "t", "args": {"n": number, "m": 0}, **times} for number in numbers)
        return str(bench.write(name, (json.dumps(call).encode() + b"\n" for call in calls)))

    rising, slowest = list(range(LONG_RUN)), (0.0, "")
    pairs = {
        "alike": ([0] * LONG_RUN, [0] * LONG_RUN),
        "different": (rising, [-1 - number for number in rising]),
        "reversed": (rising, rising[::-1]),
    }
    for kind, sides in pairs.items():
        for is_parallel in (False, True):
            files = f"{run('base', sides[0], is_parallel)} {run('candidate', sides[1], is_parallel)}"
            for mode in ("strict", "unordered", "subsequence", "superset", "subset"):
                for args in ("exact", "ignore", "subset", "superset"):
                    seconds = bench.once(f"tg-diff {files} --match {mode} --match-args {args} || [ $? = 1 ]")[0]
                    slowest = max(slowest, (seconds, f"{kind}, {mode}, {args}"))
    measured = f"at most {slowest[0]:.2f} s ({slowest[1]})"
    report(f"two runs of {LONG_RUN:,} calls, every mode", measured)


def start_up(bench: Bench) -> None:
    dump = bench.write("one-run", [spans.otlp(spans.stock(bench.seed, True, 1))])
    commands = {tool: [str(dump)] for tool in ("tg-reduce", "tg-fp", "tg-gate", "tg-show")}
    commands["tg-diff"] = [str(dump), str(dump)]
    milliseconds = {}
    for tool, arguments in commands.items():
        began = time.perf_counter()
        for _ in range(100):
            subprocess.run([tool, "-q", *arguments], stdout=subprocess.DEVNULL, check=True)
        milliseconds[tool] = (time.perf_counter() - began) * 10
    measured = ", ".join(f"`{tool}` {took:.1f} ms" for tool, took in milliseconds.items())
    report("a dump of one run", measured)
