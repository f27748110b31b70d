"""The job of `tg-reduce | tg-fp` on other engines: one row for each call, with its run id and a hash.

Usage: peers.py {clickhouse|duckdb} DUMP. The seconds go to stderr, without start-up and import.
Both hash the arguments as they are spelt and check nothing for loss, which is less work than tracegate does.
"""

import importlib
import sys
import time
from types import ModuleType

KEYS = {"run": "run.id", "tool": "gen_ai.tool.name", "args": "gen_ai.tool.call.arguments"}


def clickhouse(chdb: ModuleType, dump: str, longest_line: int) -> None:
    pairs = "Array(Tuple(key String, value Tuple(stringValue String)))"
    schema = f"resourceSpans Array(Tuple(scopeSpans Array(Tuple(spans Array(Tuple(traceId String, spanId String, attributes {pairs}))))))"  # noqa: E501
    columns = ", ".join(
        f"span.attributes.value.stringValue[indexOf(span.attributes.key, '{key}')] AS {name}"
        for name, key in KEYS.items()
    )
    query = f"""
        WITH wanted AS (
            SELECT span.traceId AS trace, span.spanId AS id, {columns}
            FROM file('{dump}', JSONEachRow, '{schema}')
            ARRAY JOIN arrayFlatten(resourceSpans.scopeSpans.spans) AS span
            WHERE notEmpty(run) OR notEmpty(tool))
        SELECT run_id, call.1 AS span_id, call.2 AS name, call.3 AS tool_fingerprint
        FROM (SELECT max(run) AS run_id, groupArrayIf((id, tool, hex(SHA256(concat(tool, args)))), notEmpty(tool)) AS calls
              FROM wanted GROUP BY trace)
        ARRAY JOIN calls AS call
        SETTINGS max_block_size = {max(1, 2000000 // longest_line)},
                 min_chunk_bytes_for_parallel_parsing = {max(2000000, longest_line)}"""  # noqa: E501
    sys.stdout.buffer.write(chdb.query(query, "JSONEachRow").bytes())


def duckdb(engine: ModuleType, dump: str, longest_line: int) -> None:
    span = "STRUCT(traceId TEXT, spanId TEXT, attributes STRUCT(key TEXT, value STRUCT(stringValue TEXT))[])"
    columns = ", ".join(
        f"[a.value.stringValue FOR a IN span.attributes IF a.key = '{key}'][1] AS {name}" for name, key in KEYS.items()
    )
    engine.sql(f"""
        SET enable_progress_bar = false; SET preserve_insertion_order = false;
        COPY (
            WITH requests AS (FROM read_ndjson('{dump}', maximum_object_size = {max(1 << 24, longest_line)},
                    columns = {{resourceSpans: 'STRUCT(scopeSpans STRUCT(spans {span}[])[])[]'}})),
                scopes AS (SELECT unnest(r.scopeSpans) AS s FROM (SELECT unnest(resourceSpans) AS r FROM requests)),
                wanted AS MATERIALIZED (
                    SELECT span.traceId AS trace, span.spanId AS span_id, {columns}
                    FROM (SELECT unnest(s.spans) AS span FROM scopes) WHERE coalesce(run, tool) IS NOT NULL)
            SELECT root.run AS run_id, c.span_id, c.tool AS name, sha256(c.tool || c.args) AS tool_fingerprint
            FROM wanted c JOIN wanted root ON c.trace = root.trace AND root.run IS NOT NULL WHERE c.tool IS NOT NULL
        ) TO '/dev/stdout' (FORMAT json, USE_TMP_FILE false)""")


if __name__ == "__main__":
    package, job = {"clickhouse": ("chdb", clickhouse), "duckdb": ("duckdb", duckdb)}[sys.argv[1]]
    module = importlib.import_module(package)
    with open(sys.argv[2], "rb") as lines:
        longest = max(map(len, lines))
    began = time.perf_counter()
    job(module, sys.argv[2], longest)
    sys.stdout.flush()
    print(time.perf_counter() - began, file=sys.stderr)
