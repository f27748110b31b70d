"""Making inputs, timing commands, and printing the table."""

import hashlib
import json
import statistics
import subprocess
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from spans import MARK

Row = dict[str, object]


@dataclass
class Bench:
    folder: Path
    megabytes: int
    rounds: int
    seed: int

    @property
    def output(self) -> Path:
        return self.folder / "output"

    def write(self, name: str, parts: Iterable[bytes]) -> Path:
        path = self.folder / name
        with path.open("wb") as out:
            out.writelines(parts)
        return path

    def once(self, command: str, status: int = 0) -> tuple[float, str]:
        """The seconds and the stderr of a shell command. Its stdout is left in `output`."""
        with self.output.open("wb") as out:
            began = time.perf_counter()
            done = subprocess.run(["bash", "-o", "pipefail", "-c", command], stdout=out, stderr=subprocess.PIPE)
            seconds = time.perf_counter() - began
        if done.returncode != status:
            raise SystemExit(f"exit {done.returncode}: {command}\n{done.stderr.decode()}")
        return seconds, done.stderr.decode()

    def time(self, *commands: str, status: int = 0) -> list[float]:
        """Median seconds. The commands take turns, so that a slow spell of the machine hits them alike."""
        rounds = [[self.once(command, status)[0] for command in commands] for _ in range(self.rounds)]
        return [statistics.median(column) for column in zip(*rounds, strict=True)]

    def peak_megabytes(self, command: str, feed: str = "true") -> float:
        """The peak resident memory of one program, by GNU time."""
        return int(self.once(f"{feed} | /usr/bin/env time -f %M {command}")[1].split()[-1]) * 1024 / 1e6

    def calls(self, *keys: str) -> str:
        """A digest of the calls in `output`, in any order."""
        with self.output.open("rb") as output:
            rows = (json.loads(line) for line in output if b'"tool_fingerprint"' in line)
            found = sorted(tuple(row[key] for key in keys or ("run_id", "span_id", "tool_fingerprint")) for row in rows)
        if not found:
            raise SystemExit("no calls in the output")
        return hashlib.sha256(repr(found).encode()).hexdigest()


def lines(rows: Iterable[Row]) -> Iterator[bytes]:
    return (json.dumps(row).encode() + b"\n" for row in rows)


def copies(stock: bytes, count: int, is_binary: bool = False) -> Iterable[bytes]:
    """The stock again and again, each time with other ids."""
    for number in range(1, count + 1):
        copy = stock.replace(MARK.encode(), b"%08x" % number)
        yield copy.replace(bytes.fromhex(MARK), number.to_bytes(4, "big")) if is_binary else copy


def agree(what: str, *digests: str) -> None:
    if len(set(digests)) != 1:
        raise SystemExit(f"{what}: the outputs differ")


def report(path: str, measured: str) -> None:
    print(f"| {path} | {measured} |", flush=True)
