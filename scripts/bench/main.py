"""Time every path through the binaries, check that the outputs agree, and print the table."""

import argparse
import tempfile
from pathlib import Path

import collect_paths
import drift_paths
import exports_paths
import judge_paths
import sessions_paths
from harness import Bench
from reduce_paths import Shape

FOR_BOTH_SHAPES = [
    Shape.peers,
    Shape.pipe,
    Shape.filters,
    Shape.wire,
    Shape.compression,
    Shape.containers,
    Shape.threads,
]
FOR_LEAN = [Shape.conventions, Shape.memory]
OTHERS = [
    judge_paths.judges,
    judge_paths.long_runs,
    judge_paths.start_up,
    collect_paths.collector,
    collect_paths.collector_memory,
]


def main() -> None:
    names = [group.__name__ for group in (*FOR_BOTH_SHAPES, *FOR_LEAN, *OTHERS)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"some of: {' '.join(names)}")
    parser.add_argument("--megabytes", type=int, default=470, help="the size of each dump")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    wanted = set(options.groups or names)
    if wanted - set(names):
        parser.error(f"the groups are: {' '.join(names)}")
    print("| path | measured | target | met |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options.megabytes, options.rounds, options.seed)
        for name, groups in [("chatty", FOR_BOTH_SHAPES), ("lean", FOR_BOTH_SHAPES + FOR_LEAN)]:
            if chosen := [group for group in groups if group.__name__ in wanted]:
                shape = Shape(bench, name)
                for group in chosen:
                    group(shape)
        for other in OTHERS:
            if other.__name__ in wanted:
                other(bench)


if __name__ == "__main__":
    main()
