"""The paths through tg-reduce."""

import dataclasses
import re
import statistics
import subprocess
import sys
from pathlib import Path

import spans
from harness import Bench, agree, copies, report

HERE = Path(__file__).resolve().parent
FIXTURES = HERE.parent.parent / "fixtures"
PIPELINE = "tg-reduce -q {} | tg-fp"
SIMPLE_FLAGS = """--is-tool '.attributes["acme.operation.name"] == "execute_tool"' \
 --is-model '.attributes["acme.operation.name"] == "chat"' --name '.attributes["acme.tool.name"]' \
 --args '.attributes["acme.tool.call.arguments"]' --call-id '.attributes["acme.tool.call.id"]'"""
NEEDS_JAQ = '.attributes["gen_ai.operation.name"] // "" | ascii_downcase | split("_") | .[-1] == "tool"'
JQ_CALLS = """ | select(.a["gen_ai.operation.name"] // "" | ascii_downcase | split("_") | .[-1] == "tool")
 | {id, name: .a["gen_ai.tool.name"], args: (.a["gen_ai.tool.call.arguments"] | fromjson)}"""
JQ_SPANS = {
    "otlp": ".resourceSpans[].scopeSpans[].spans[] | {id: .spanId, a: (.attributes | map({(.key): .value[]}) | add)}",
    "console": "{id: .context.span_id, a: .attributes}",
    "jaeger": ".data[].spans[] | {id: .spanID, a: (.tags | from_entries)}",
    "zipkin": ".[] | {id, a: .tags}",
}


class Shape:
    """One shape of dump, with the plain pipeline that its other paths are measured against."""

    def __init__(self, bench: Bench, name: str) -> None:
        self.bench, self.name = bench, name
        self.stock = spans.stock(bench.seed, name == "chatty", 800)
        self.text = spans.otlp(self.stock)
        self.count = max(1, round(bench.megabytes * 1e6 / len(self.text)))
        self.dump = bench.write(f"{name}.jsonl", copies(self.text, self.count))
        self.plain = PIPELINE.format(self.dump)
        bench.once(self.plain)
        self.calls = bench.calls()

    def other(self, stock: bytes, is_binary: bool = False) -> Path:
        return self.bench.write("other", copies(stock, self.count, is_binary))

    def against_plain(self, path: str, command: str, limit: float, size: int = 0) -> None:
        plain, seconds = self.bench.time(self.plain, command)
        agree(path, self.calls, self.bench.calls())
        ratio, unit = seconds / plain * (self.dump.stat().st_size / size if size else 1), " per byte" * bool(size)
        report(f"{path}, {self.name}", f"{seconds:.2f} s, {ratio:.2f}x plain{unit}", f"≤ {limit}x", ratio <= limit)

    def fastest_peer(self, dump: Path) -> tuple[float, str]:
        self.bench.once(PIPELINE.format(dump))
        ours, timed = self.bench.calls("run_id", "span_id", "name"), []
        for peer in ("clickhouse", "duckdb"):
            command = f"{sys.executable} {HERE}/peers.py {peer} {dump}"
            rounds = [float(self.bench.once(command)[1].split()[-1]) for _ in range(min(3, self.bench.rounds))]
            agree(peer, ours, self.bench.calls("run_id", "span_id", "name"))
            timed.append((statistics.median(rounds), peer))
        return min(timed)

    def peers(self) -> None:
        for batch in (128, 1, 8192):
            dump = self.other(spans.otlp(self.stock, batch))
            (peer_seconds, peer), (seconds,) = self.fastest_peer(dump), self.bench.time(PIPELINE.format(dump))
            agree(f"batch {batch}", self.calls, self.bench.calls())
            measured = f"{seconds:.2f} s, {peer_seconds / seconds:.1f}x {peer} ({peer_seconds:.2f} s)"
            report(f"pipeline, {self.name}, batch {batch}", measured, "≥ 4x", peer_seconds >= 4 * seconds)

    def pipe(self) -> None:
        self.against_plain("from a pipe", f"cat {self.dump} | " + PIPELINE.format(""), 1.3)

    def filters(self) -> None:
        renamed = self.other(self.text.replace(b"gen_ai.", b"acme."))
        self.against_plain("simple paths as flags", PIPELINE.format(f"{renamed} {SIMPLE_FLAGS}"), 1.2)
        peer_seconds, jq = self.fastest_peer(self.dump)[0], self.jq("otlp", self.dump)
        (seconds,) = self.bench.time(PIPELINE.format(f"{self.dump} --is-tool '{NEEDS_JAQ}'"))
        agree("jaq", self.calls, self.bench.calls())
        measured = f"{seconds:.2f} s, {peer_seconds / seconds:.1f}x the fastest peer, {jq / seconds:.0f}x jq"
        report(f"a filter for jaq, {self.name}", measured, "> 1x, ≥ 5x", peer_seconds > seconds and jq >= 5 * seconds)

    def jq(self, container: str, dump: Path) -> float:
        return self.bench.once(f"jq -c '{JQ_SPANS[container]}{JQ_CALLS}' {dump}")[0]

    def wire(self) -> None:
        dump = self.other(spans.protobuf(self.stock), is_binary=True)
        self.against_plain("protobuf", PIPELINE.format(dump), 1.5, dump.stat().st_size)
        parts = [part + b"," for part in copies(spans.otlp_spans(self.stock), self.count)]
        dump = self.bench.write("other", [spans.OTLP_OPENING, *parts[:-1], parts[-1][:-1], spans.OTLP_CLOSING])
        self.against_plain("one huge document", PIPELINE.format(dump), 1.5, dump.stat().st_size)

    def compression(self) -> None:
        for tool in ("gzip", "zstd"):
            archive = self.bench.folder / "other"
            self.bench.once(f"{tool} -3 < {self.dump} > {archive}")
            alone, plain, seconds = self.bench.time(f"{tool} -t < {archive}", self.plain, PIPELINE.format(archive))
            agree(tool, self.calls, self.bench.calls())
            ratio = seconds / max(alone, plain)
            measured = f"{seconds:.2f} s, {ratio:.2f}x the larger of `{tool} -t` ({alone:.2f} s) and plain"
            report(f"{tool}, {self.name}", measured, "≤ 1.3x", ratio <= 1.3)
        parts = self.bench.folder / f"{self.name}-parts"
        self.bench.once(f"mkdir {parts} && split -C 10m --filter 'gzip -3 > $FILE.gz' {self.dump} {parts}/")
        one, many = self.bench.time(f"tg-reduce -j1 {parts} | tg-fp", PIPELINE.format(parts))
        agree("many files", self.calls, self.bench.calls())
        report(f"many gzip files, {self.name}", f"{many:.2f} s, {one / many:.1f}x one thread", "parallel", None)

    def containers(self) -> None:
        for name, spell in [("console", spans.console), ("jaeger", spans.jaeger), ("zipkin", spans.zipkin)]:
            dump = self.other(spell(self.stock))
            jq, (seconds,) = self.jq(name, dump), self.bench.time(PIPELINE.format(dump))
            agree(name, self.calls, self.bench.calls())
            report(f"{name}, {self.name}", f"{seconds:.2f} s, {jq / seconds:.1f}x jq", "≥ 3x", jq >= 3 * seconds)

    def threads(self) -> None:
        one, two = self.bench.time(*(f"tg-reduce -j{jobs} {self.dump} > /dev/null" for jobs in (1, 2)))
        # Amdahl's law, solved for the serial share. It counts every other loss too, so it is an upper bound.
        measured = f"{one / two:.2f}x, serial share at most {max(0.0, 2 * two / one - 1):.0%}"
        report(f"two threads against one, {self.name}", measured, "≥ 1.7x", one >= 1.7 * two)

    def conventions(self) -> None:
        ratios = {}
        for folder in sorted((FIXTURES / "producers").iterdir()):
            text = subprocess.run(["zstd", "-dc", folder / "dump.jsonl.zst"], capture_output=True, check=True).stdout
            text = re.sub(rb'("traceId": ?")\w{8}', rb"\g<1>" + spans.MARK.encode(), text)
            dump = self.bench.write("other", copies(text, self.dump.stat().st_size // len(text)))
            plain, seconds = self.bench.time(self.plain, PIPELINE.format(dump))
            ratios[folder.name] = seconds / plain
        worst = max(ratios, key=lambda name: ratios[name])
        median = statistics.median(ratios.values())
        measured = f"median {median:.2f}x plain {self.name} per byte, worst {ratios[worst]:.2f}x ({worst})"
        report(f"{len(ratios)} producers' dumps, scaled up", measured, "≤ 1.5x", ratios[worst] <= 1.5)

    def memory(self) -> None:
        bench, rows = self.bench, self.bench.folder / "rows"
        reduce = bench.peak_megabytes(f"tg-reduce {self.dump} > {rows}")
        fp = bench.peak_megabytes(f"tg-fp {rows}")
        size = f"{self.dump.stat().st_size / 1e6:.0f} MB {self.name}"
        report(f"memory, {size}", f"tg-reduce {reduce:.0f} MB, tg-fp {fp:.0f} MB", "128, 64", reduce < 128 and fp < 64)
        tenfold = self.bench.write("other", copies(self.text, 10 * self.count))
        reduce = bench.peak_megabytes(f"tg-reduce {tenfold} > /dev/null")
        fp = bench.peak_megabytes("tg-fp > /dev/null", f"tg-reduce {tenfold}")
        report("memory, ten times that", f"tg-reduce {reduce:.0f} MB, tg-fp {fp:.0f} MB", "flat but for ids", None)
        harness = spans.Span("ab" * 16, "cd" * 8, "", "harness", 1, 2, {})
        # One trace needs distinct span ids in each copy, so the mark moves from the trace id to them.
        nested = [
            dataclasses.replace(
                span,
                trace=harness.trace,
                id=spans.MARK + span.id[8:],
                parent=spans.MARK + span.parent[8:] if span.parent else harness.id,
            )
            for span in self.stock
        ]
        for path, parts in [
            ("roots that never arrive", copies(spans.otlp([span for span in self.stock if span.parent]), self.count)),
            ("one harness root", [*copies(spans.otlp(nested), self.count), spans.otlp([harness])]),
        ]:
            dump = bench.write("other", parts)
            unlimited = bench.once(f"tg-reduce --wait-memory 100000 {dump} | cksum >&2")[1]
            seconds, spilled = bench.once(f"tg-reduce {dump} | cksum >&2")
            agree(path, unlimited, spilled)
            peak = bench.peak_megabytes(f"tg-reduce {dump} > /dev/null")
            report(path, f"{seconds:.2f} s, {peak:.0f} MB, the same rows", "spills", None)
