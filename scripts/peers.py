"""The jobs as ClickHouse and DuckDB do them. Every choice here favours the peer."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import chdb.session
import duckdb

FRUIT = '"product_classify":"水果","product_type":"吃的"'
DRINK = '"product_classify":"饮料","product_type":"喝的"'
LIB = "'FormatImporter'"
REWRITE = '{"project":"staging","properties":{"$ip":null,"replayed":true}}'


def clickhouse_query(job: str, out: Path, first: Path, second: Path) -> str | None:
    lines = f"file('{first}', 'LineAsString')"
    sink = f"INTO OUTFILE '{out}' TRUNCATE FORMAT TSVRaw"
    head = "substring(line, 1, length(line) - 2)"  # right only if `properties` is the last member
    keyed = "SELECT JSONExtractString(line, 'distinct_id') AS id, cityHash64(line) AS sum FROM"
    access = r'^(\\S+) - \\S+ \\[([^\\]]+)\\] "\\S+ (\\S+) [^"]*" (\\d+) (\\d+) "([^"]*)" "([^"]*)"$'
    return {
        "classify": f"""
            SELECT multiIf(name IN ('苹果', '梨'), concat({head}, ',{FRUIT}}}}}'),
                           name IN ('苹果汁', '梨汁'), concat({head}, ',{DRINK}}}}}'), line)
            FROM (SELECT line, JSONExtractString(line, 'properties', 'product_name') AS name FROM {lines}) {sink}""",
        "rewrite": f"SELECT JSONMergePatch(line, '{REWRITE}') FROM {lines} {sink}",
        "compute": f"""
            SELECT concat({head}, ',"platform":"', lower(p.1), '","pixels":', toString(p.2 * p.3),
                          if(source = '', '', concat(',"source":"', source, '"')), '}}}}')
            FROM (SELECT line, extract(p.4, 'utm_source=(\\\\w+)') AS source,
                         JSONExtract(line, 'properties', 'Tuple(`$os` String, `$screen_width` Int64,
                                                                `$screen_height` Int64, `$url` String)') AS p
                  FROM {lines}) WHERE NOT (p.1 = 'Windows' AND p.2 < 400) {sink}""",
        # Only counts the records whose text differs; it names no field.
        "diff": f"""
            SELECT countIf(a.sum != b.sum) FROM ({keyed} {lines}) a
            FULL JOIN ({keyed} file('{second}', 'LineAsString')) b USING id {sink}""",
        # Only of the properties, and with no range, no commonest values and no places.
        "profile": f"""
            SELECT event, member.1, substring(member.2, 1, 1) = '"' AS is_text, count(), uniq(member.2)
            FROM (SELECT JSONExtractString(line, 'event') AS event,
                         JSONExtractKeysAndValuesRaw(line, 'properties') AS members FROM {lines})
            ARRAY JOIN members AS member GROUP BY ALL {sink}""",
        # The columns are guessed from the start of the file.
        "parquet": f"""
            SELECT * EXCEPT (properties), properties.* FROM file('{first}', 'JSONEachRow')
            INTO OUTFILE '{out}' TRUNCATE FORMAT Parquet""",
        # Column types are given, so there is no inference pass.
        "csv": f"""
            SELECT 'track' AS type, uid AS distinct_id, action AS event, toUnixTimestamp(at) * 1000 AS time,
                   true AS time_free, map('$lib', {LIB}, '$lib_version', '1.13.12', '$lib_method', 'tools',
                                          '$lib_detail', 'csv##orders.csv') AS lib,
                   CAST((sku, product, price, quantity, gift, city, note, {LIB}, '1.13.12'),
                        'Tuple(sku Int64, product String, price Float64, quantity Int32, gift Bool, city String,
                               note String, `$lib` String, `$lib_version` String)') AS properties
            FROM file('{first}', 'CSVWithNames', 'uid String, action String, at DateTime(''Asia/Shanghai''), sku Int64,
                      product String, price Float64, quantity Int32, gift Bool, city String, note String')
            INTO OUTFILE '{out}' TRUNCATE FORMAT JSONEachRow""",
        "nginx": f"""
            SELECT 'track' AS type, extractURLParameter(g[3], 'uid') AS distinct_id, 'Hit' AS event,
                   toUnixTimestamp(parseDateTime(g[2], '%d/%b/%Y:%H:%i:%s %z')) * 1000 AS time, true AS time_free,
                   map('$lib', {LIB}, '$lib_version', '1.13.12', '$lib_method', 'tools',
                       '$lib_detail', 'Nginx##access.log') AS lib,
                   CAST((toInt32(g[4]), toInt64(g[5]), toInt64(extractURLParameter(g[3], 'sku')), g[7], g[1], {LIB}),
                        'Tuple(status Int32, body_bytes_sent Int64, __request_param_sku Int64, http_user_agent String,
                               `$ip` String, `$lib` String)') AS properties
            FROM (SELECT extractGroups(line, '{access}') AS g FROM {lines})
            INTO OUTFILE '{out}' TRUNCATE FORMAT JSONEachRow""",
    }.get(job)


def duckdb_query(job: str, out: Path, first: Path, second: Path) -> str | None:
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
        "compute": f"""
            COPY (SELECT json_merge_patch(json, json_object('properties', json_object(
                             'platform', lower(p[1]), 'pixels', p[2]::BIGINT * p[3]::BIGINT,
                             'source', nullif(regexp_extract(p[4], 'utm_source=(\\w+)', 1), ''))))
                  FROM (SELECT json, json_extract_string(json, ['/properties/$os', '/properties/$screen_width',
                                                                '/properties/$screen_height', '/properties/$url']) AS p
                        FROM {lines}) WHERE (p[1] = 'Windows' AND p[2]::BIGINT < 400) IS NOT TRUE) {sink}""",
        "diff": f"""
            COPY (SELECT count_if(a.sum IS DISTINCT FROM b.sum) FROM ({keyed} {lines}) a
                  FULL JOIN ({keyed} read_ndjson_objects('{second}')) b USING (id)) {sink}""",
        "parquet": f"""
            COPY (SELECT * EXCLUDE (properties), properties.* FROM read_ndjson('{first}'))
            TO '{out}' (FORMAT parquet, COMPRESSION zstd)""",
        "table": f"COPY (SELECT * EXCLUDE (properties), properties.* FROM read_ndjson('{first}')) TO '{out}'",
        # It writes each row as it is, and makes no record of it.
        "rows": f"COPY (FROM '{first}') TO '{out}' (FORMAT json)",
        "csv": f"""
            COPY (SELECT 'track' AS type, uid AS distinct_id, action AS event, epoch_ms("at") - 28800000 AS time,
                         true AS time_free, {{'$lib': {LIB}, '$lib_version': '1.13.12', '$lib_method': 'tools',
                                              '$lib_detail': 'csv##orders.csv'}} AS lib,
                         {{'sku': sku, 'product': product, 'price': price, 'quantity': quantity, 'gift': gift,
                           'city': city, 'note': note, '$lib': {LIB}, '$lib_version': '1.13.12'}} AS properties
                  FROM read_csv('{first}')) TO '{out}' (FORMAT json)""",
        "job": f"""
            COPY (SELECT 'track' AS type, action AS event, uid AS distinct_id,
                         epoch_ms(strptime("at", '%Y-%m-%d %H:%M:%S')) - 28800000 AS time, true AS time_free,
                         (hash(uid, "at") >> 33)::INT AS _track_id,
                         {{'$lib': 'Java', '$lib_version': '3.2.0', '$lib_method': 'code',
                           '$lib_detail': 'sareplay##job##job##1'}} AS lib,
                         {{'$is_login_id': true, '$lib': 'Java', '$lib_version': '3.2.0', 'sku': sku::BIGINT,
                           'product': product, 'price': price::DOUBLE, 'quantity': quantity::INT,
                           'gift': gift = 'true', 'city': city, 'note': note}} AS properties
                  FROM read_csv('{first}', all_varchar = true)) TO '{out}' (FORMAT json)""",
    }.get(job)


@cache
def clickhouse() -> chdb.session.Session:
    return chdb.session.Session()


def queries(job: str, out: Path, first: Path, second: Path) -> dict[str, Callable[[], object]]:
    """Each peer's query, on an engine that has already started."""
    duckdb.sql("SET enable_progress_bar = false")
    engines: list[tuple[str, Callable[[str], object], str | None]] = [
        ("ClickHouse", clickhouse().query, clickhouse_query(job, out, first, second)),
        ("DuckDB", duckdb.sql, duckdb_query(job, out, first, second)),
    ]
    return {name: partial(run, query) for name, run, query in engines if query}
