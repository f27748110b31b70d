"""Time every path through the binaries, check that the outputs agree, and print the tables."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import collect_paths
import crowd_paths
import drift_paths
import exports_paths
import extreme_paths
import golden_paths
import judge_paths
import sessions_paths
from harness import Bench
from reduce_paths import Shape

Step = Callable[[Bench], None]
SHAPES: dict[str, Shape] = {}


def on_shapes(path: Callable[[Shape], None], names: tuple[str, ...] = ("chatty", "lean")) -> Step:
    def step(bench: Bench) -> None:
        for name in names:
            if name not in SHAPES:
                SHAPES[name] = Shape(bench, name)
            path(SHAPES[name])

    return step


PARTS: dict[str, list[Step]] = {
    "peers": [on_shapes(Shape.peers)],
    "verdicts": [on_shapes(Shape.verdicts), golden_paths.golden_from_dump, judge_paths.judges, golden_paths.rules],
    "tools": [judge_paths.start_up, golden_paths.learning, drift_paths.drift, drift_paths.show],
    "formats": [
        *map(on_shapes, [Shape.pipe, Shape.wire, Shape.compression, Shape.containers, Shape.filters]),
        on_shapes(Shape.conventions, ("lean",)),
        exports_paths.platforms,
        sessions_paths.sessions,
    ],
    "scaling": [on_shapes(Shape.threads), on_shapes(Shape.memory, ("lean",))],
    "extremes": [
        extreme_paths.huge_argument,
        extreme_paths.one_long_run,
        extreme_paths.tiny_runs,
        judge_paths.long_runs,
        golden_paths.reversed_calls,
        golden_paths.variants,
        golden_paths.many_tools,
    ],
    "crowds": [*crowd_paths.ALL],
    "collector": [collect_paths.collector, collect_paths.collector_memory],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of: {' '.join(PARTS)}")
    parser.add_argument("--megabytes", type=int, default=300, help="the size of each dump")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if set(options.parts) - set(PARTS):
        parser.error(f"the parts are: {' '.join(PARTS)}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options.megabytes, options.rounds, options.seed)
        for part in options.parts or PARTS:
            print(f"\n{part}\n\n| path | measured |\n|---|---|")
            for step in PARTS[part]:
                step(bench)


if __name__ == "__main__":
    main()
