"""The paths through tg-collect: spans a second by protocol, and memory under many large requests."""

import gzip
import http.client
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import grpc

import spans
from harness import Bench, report

CLIENTS = 8
REQUESTS_EACH = 150
LARGE_CLIENTS = 24
LARGE_BYTES = 60_000_000
MOST_ATTEMPTS = 20
EXPORT = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
JSON = {"Content-Type": "application/json"}
PROTOBUF = {"Content-Type": "application/x-protobuf"}


@contextmanager
def serving(bench: Bench) -> Iterator[tuple[int, int]]:
    """The port and the process id of a collector with a new dump."""
    dump = bench.folder / "collected"
    command = ["tg-collect", "--listen", "127.0.0.1:0", "--out", str(dump)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            yield int(server.stderr.readline().rsplit(":")[-1]), server.pid
        finally:
            server.terminate()
    dump.unlink()


def post(connection: http.client.HTTPConnection, headers: dict[str, str], body: bytes) -> int:
    connection.request("POST", "/v1/traces", body, headers)
    reply = connection.getresponse()
    reply.read()
    return reply.status


def send_over_http(headers: dict[str, str], body: bytes, port: int) -> None:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    for _ in range(REQUESTS_EACH):
        assert post(connection, headers, body) == 200


def send_over_grpc(body: bytes, port: int) -> None:
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    with grpc.insecure_channel(f"127.0.0.1:{port}", options) as channel:
        export: grpc.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(EXPORT)
        for _ in range(REQUESTS_EACH):
            export(body, timeout=30)


def send_until_stored(headers: dict[str, str], body: bytes, port: int) -> int:
    """Retries as an exporter does, and returns how often it had to."""
    for retries in range(MOST_ATTEMPTS):
        status = post(http.client.HTTPConnection("127.0.0.1", port, timeout=60), headers, body)
        if status == 200:
            return retries
        assert status == 503
        time.sleep(1)
    raise SystemExit("a large request was never stored")


def collector(bench: Bench) -> None:
    stock = spans.stock(bench.seed, False, 20)[:128]
    protobuf = spans.protobuf(stock)[4:]
    senders: list[tuple[str, Callable[[int], None], int]] = [
        ("JSON, 128 spans", partial(send_over_http, JSON, spans.otlp(stock)), 128),
        ("protobuf, 128 spans", partial(send_over_http, PROTOBUF, protobuf), 128),
        ("gRPC, 128 spans", partial(send_over_grpc, protobuf), 128),
        ("JSON, 1 span", partial(send_over_http, JSON, spans.otlp(stock[:1])), 1),
    ]
    for name, send, count in senders:
        with serving(bench) as (port, _), ThreadPoolExecutor(CLIENTS) as pool:
            began = time.perf_counter()
            list(pool.map(send, [port] * CLIENTS))
            rate = CLIENTS * REQUESTS_EACH * count / (time.perf_counter() - began)
        report(f"`tg-collect`, {name} a request", f"{round(rate, -2):,.0f} spans/s, {CLIENTS} clients")


def collector_memory(bench: Bench) -> None:
    stock = spans.stock(bench.seed, True, 20)[:128]
    batch = spans.protobuf(stock)[4:]
    protobuf = batch * (LARGE_BYTES // len(batch))
    json = spans.otlp(stock * (LARGE_BYTES // len(spans.otlp(stock))), batch=LARGE_BYTES)
    zipped = JSON | {"Content-Encoding": "gzip"}
    for name, headers, body in [("protobuf", PROTOBUF, protobuf), ("gzipped JSON", zipped, gzip.compress(json, 1))]:
        with serving(bench) as (port, pid), ThreadPoolExecutor(LARGE_CLIENTS) as pool:
            retries = sum(pool.map(partial(send_until_stored, headers, body), [port] * LARGE_CLIENTS))
            peak_kib = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
        path = f"`tg-collect`, {LARGE_CLIENTS} requests of {LARGE_BYTES // 10**6} MB at once, {name}"
        report(path, f"{int(peak_kib) * 1024 / 1e6:.0f} MB, {retries} retries")
