"""The paths from a dump to fingerprints."""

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
DIRECT = "tg-fp -q {}"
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
    """One shape of dump, with the plain `tg-fp DUMP` that its other paths are measured against."""

    def __init__(self, bench: Bench, name: str) -> None:
        self.bench, self.name = bench, name
        self.stock = spans.stock(bench.seed, name == "chatty", 800)
        self.text = spans.otlp(self.stock)
        self.count = max(1, round(bench.megabytes * 1e6 / len(self.text)))
        self.dump = bench.write(f"{name}.jsonl", copies(self.text, self.count))
        self.plain = DIRECT.format(self.dump)
        bench.once(self.plain)
        self.calls = bench.calls()

    def other(self, stock: bytes, is_binary: bool = False) -> Path:
        return self.bench.write("other", copies(stock, self.count, is_binary))

    def against_plain(self, path: str, command: str, remark: str = "") -> None:
        plain, seconds = self.bench.time(self.plain, command)
        agree(path, self.calls, self.bench.calls())
        report(f"{path}, {self.name}", f"{seconds:.2f} s, {seconds / plain:.2f}x plain{remark}")

    def fastest_peer(self, dump: Path) -> tuple[float, str]:
        self.bench.once(DIRECT.format(dump))
        ours, timed = self.bench.calls("run_id", "span_id", "name"), []
        for peer in ("ClickHouse", "DuckDB"):
            command = f"{sys.executable} {HERE}/peers.py {peer.lower()} {dump}"
            rounds = [float(self.bench.once(command)[1].split()[-1]) for _ in range(self.bench.rounds)]
            agree(peer, ours, self.bench.calls("run_id", "span_id", "name"))
            timed.append((statistics.median(rounds), peer))
        return min(timed)

    def peers(self) -> None:
        for batch in (512, 1):
            dump = self.other(spans.otlp(self.stock, batch))
            peer_seconds, peer = self.fastest_peer(dump)
            piped, direct = self.bench.time(PIPELINE.format(dump), DIRECT.format(dump))
            agree(f"batch {batch}", self.calls, self.bench.calls())
            for path, seconds in [("`tg-fp DUMP`", direct), ("through `tg-reduce`", piped)]:
                measured = f"{seconds:.2f} s, {peer_seconds / seconds:.1f}x as fast as {peer} ({peer_seconds:.2f} s)"
                report(f"{path}, {self.name}, {batch} span{'s' * (batch > 1)} a line", measured)

    def verdicts(self) -> None:
        plain, gate = self.bench.time(self.plain, f"tg-gate -q {self.dump}")
        report(f"`tg-gate DUMP`, {self.name}", f"{gate:.2f} s, {gate / plain:.2f}x plain")
        folder = self.bench.folder / f"every-run-{self.name}"
        self.bench.once(f"tg-golden -q {folder} {self.dump}")
        plain, diff = self.bench.time(self.plain, f"tg-diff -q {folder} {self.dump}")
        files = len(list(folder.iterdir()))
        report(f"`tg-diff`, a snapshot for each run, {self.name}", f"{files:,} files, {diff / plain:.2f}x plain")

    def pipe(self) -> None:
        self.against_plain("from a pipe", f"cat {self.dump} | " + DIRECT.format(""))

    def filters(self) -> None:
        renamed = self.other(self.text.replace(b"gen_ai.", b"acme."))
        self.against_plain("`tg-reduce` with paths as flags", PIPELINE.format(f"{renamed} {SIMPLE_FLAGS}"))
        jq = self.jq("otlp", self.text)
        (seconds,) = self.bench.time(PIPELINE.format(f"{self.dump} --is-tool '{NEEDS_JAQ}'"))
        agree("jaq", self.calls, self.bench.calls())
        report(f"`tg-reduce` with a complex filter, {self.name}", f"{seconds:.2f} s, {jq / seconds:.0f}x as fast as jq")

    def jq(self, container: str, stock: bytes) -> float:
        """The seconds that jq would take on the whole dump. It streams, so one copy of the stock tells."""
        one_copy = self.bench.write("stock", [stock])
        return self.count * self.bench.once(f"jq -c '{JQ_SPANS[container]}{JQ_CALLS}' {one_copy}")[0]

    def wire(self) -> None:
        self.against_plain("protobuf", DIRECT.format(self.other(spans.protobuf(self.stock), is_binary=True)))
        parts = [part + b"," for part in copies(spans.otlp_spans(self.stock), self.count)]
        dump = self.bench.write("other", [spans.OTLP_OPENING, *parts[:-1], parts[-1][:-1], spans.OTLP_CLOSING])
        self.against_plain("one huge document", DIRECT.format(dump))

    def compression(self) -> None:
        for tool in ("gzip", "zstd"):
            archive = self.bench.folder / "other"
            self.bench.once(f"{tool} -1 < {self.dump} > {archive}")
            alone = self.bench.once(f"{tool} -t < {archive}")[0]
            self.against_plain(tool, DIRECT.format(archive), f"; `{tool} -t` takes {alone:.2f} s")

    def containers(self) -> None:
        for name, spell in [("console", spans.console), ("jaeger", spans.jaeger), ("zipkin", spans.zipkin)]:
            stock = spell(self.stock)
            jq = self.jq(name, stock)
            (seconds,) = self.bench.time(DIRECT.format(self.other(stock)))
            agree(name, self.calls, self.bench.calls())
            report(f"{name.title()} format, {self.name}", f"{seconds:.2f} s, {jq / seconds:.0f}x as fast as jq")

    def threads(self) -> None:
        one, two = self.bench.time(*(f"tg-fp -j{jobs} {self.dump} > /dev/null" for jobs in (1, 2)))
        report(f"two threads, {self.name}", f"{one / two:.2f}x as fast as one")

    def conventions(self) -> None:
        rates = {}
        for folder in sorted((FIXTURES / "producers").iterdir()):
            text = subprocess.run(["zstd", "-dc", folder / "dump.jsonl.zst"], capture_output=True, check=True).stdout
            text = re.sub(rb'("traceId": ?")\w{8}', rb"\g<1>" + spans.MARK.encode(), text)
            dump = self.bench.write("other", copies(text, self.dump.stat().st_size // 4 // len(text) + 1))
            rates[folder.name] = dump.stat().st_size / self.bench.time(DIRECT.format(dump))[0] / 1e6
        worst = min(rates, key=lambda name: rates[name])
        measured = f"median {statistics.median(rates.values()):,.0f} MB/s, slowest {rates[worst]:,.0f} MB/s ({worst})"
        report(f"{len(rates)} real producers' dumps, repeated", measured)

    def memory(self) -> None:
        bench = self.bench
        for times in (1, 5):
            dump = bench.write("other", copies(self.text, times * self.count))
            peak = bench.peak_megabytes(f"tg-fp {dump} > /dev/null")
            report(f"memory of `tg-fp`, {dump.stat().st_size / 1e6:,.0f} MB {self.name}", f"{peak:.0f} MB")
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
            report(path, f"{seconds:.2f} s, {peak:.0f} MB")
