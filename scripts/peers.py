"""The jobs as ClickHouse and DuckDB do them. Every choice here favours the peer."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import chdb.session
import duckdb

FRUIT = '"product_classify":"水果","product_type":"吃的"'
DRINK = '"product_classify":"饮料","product_type":"喝的"'
REWRITE = '{"project":"staging","properties":{"$ip":null,"replayed":true}}'


def clickhouse_query(job: str, out: Path, first: Path, second: Path) -> str:
    lines = f"file('{first}', 'LineAsString')"
    sink = f"INTO OUTFILE '{out}' TRUNCATE FORMAT TSVRaw"
    head = "substring(line, 1, length(line) - 2)"  # right only if `properties` is the last member
    keyed = "SELECT JSONExtractString(line, 'distinct_id') AS id, cityHash64(line) AS sum FROM"
    return {
        "classify": f"""
            SELECT multiIf(name IN ('苹果', '梨'), concat({head}, ',{FRUIT}}}}}'),
                           name IN ('苹果汁', '梨汁'), concat({head}, ',{DRINK}}}}}'), line)
            FROM (SELECT line, JSONExtractString(line, 'properties', 'product_name') AS name FROM {lines}) {sink}""",
        "rewrite": f"SELECT JSONMergePatch(line, '{REWRITE}') FROM {lines} {sink}",
        # Only counts the records whose text differs; it names no field.
        "diff": f"""
            SELECT countIf(a.sum != b.sum) FROM ({keyed} {lines}) a
            FULL JOIN ({keyed} file('{second}', 'LineAsString')) b USING id {sink}""",
    }[job]


def duckdb_query(job: str, out: Path, first: Path, second: Path) -> str:
    lines = f"read_ndjson_objects('{first}')"
    sink = f"TO '{out}' (FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER '\x01')"
    keyed = "SELECT json->>'$.distinct_id' AS id, hash(json) AS sum FROM"
    return {
        "classify": f"""
            COPY (SELECT CASE WHEN name IN ('苹果', '梨') THEN json_merge_patch(json, '{{"properties":{{{FRUIT}}}}}')
                              WHEN name IN ('苹果汁', '梨汁') THEN json_merge_patch(json, '{{"properties":{{{DRINK}}}}}')
                              ELSE json END
                  FROM (SELECT json, json->>'$.properties.product_name' AS name FROM {lines})) {sink}""",
        "rewrite": f"COPY (SELECT json_merge_patch(json, '{REWRITE}') FROM {lines}) {sink}",
        "diff": f"""
            COPY (SELECT count_if(a.sum IS DISTINCT FROM b.sum) FROM ({keyed} {lines}) a
                  FULL JOIN ({keyed} read_ndjson_objects('{second}')) b USING (id)) {sink}""",
    }[job]


@cache
def clickhouse() -> chdb.session.Session:
    return chdb.session.Session()


def queries(job: str, out: Path, first: Path, second: Path) -> dict[str, Callable[[], object]]:
    """Each peer's query, on an engine that has already started."""
    session = clickhouse()
    duckdb.sql("SET enable_progress_bar = false")
    return {
        "ClickHouse": lambda: session.query(clickhouse_query(job, out, first, second)),
        "DuckDB": lambda: duckdb.sql(duckdb_query(job, out, first, second)),
    }
