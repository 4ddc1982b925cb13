"""DuckDB and pyarrow read our tables, and we read theirs and openpyxl's: tables_test.py BINARY."""

import datetime as dt
import json
import subprocess
import sys
import tempfile
import uuid
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import openpyxl
import openpyxl.utils.datetime
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

import workloads

BINARY = Path(sys.argv[1]).resolve()
Record = dict[str, Any]


def sareplay(*words: str | Path) -> list[Record]:
    done = subprocess.run([BINARY, *words, "--timezone", "Asia/Shanghai"], capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return [json.loads(line, parse_float=Decimal) for line in done.stdout.splitlines()]


def exported(path: Path) -> list[Record]:
    return sareplay("import", "exported", "-f", path, "-O", "-")


def rows_of(query: str) -> list[Record]:
    relation = duckdb.sql(query)
    return [dict(zip(relation.columns, row, strict=True)) for row in relation.fetchall()]


def they_read_ours(folder: Path) -> None:
    last = (
        '{"type":"track","properties":{"$screen_width":"wide","big":12345678901234567890123,"id":9007199254740993,'
        '"exact":0.1234567890123456789012,"phone":"+8613800000000","product_id":0.5}}\n'
    )
    # Two row groups, of which only the second has the last record's types.
    lines = [*workloads.lines("events", 55_000, 1), last]
    log, parquet, csv = folder / "log", folder / "out.parquet", folder / "out.csv"
    log.write_text("".join(lines), encoding="utf-8")
    sareplay("run", log, "-o", parquet, "-o", csv)

    assert pq.ParquetFile(parquet).num_row_groups > 1
    types = {name: kind for name, kind, *_ in duckdb.sql(f"DESCRIBE FROM '{parquet}'").fetchall()}
    names = ["time", "$is_login_id", "price", "product_id", "tags", "$screen_width", "big", "exact", "phone", "lib"]
    assert [types[name] for name in names] == [
        *["BIGINT", "BOOLEAN", "DOUBLE", "DOUBLE", "VARCHAR[]", "JSON"],
        *["DECIMAL(38,0)", "DECIMAL(38,22)", "VARCHAR", "JSON"],
    ]
    for rows in (rows_of(f"FROM '{parquet}'"), pq.read_table(parquet).to_pylist()):
        for line, row in zip(lines, rows, strict=True):
            record = json.loads(line, parse_float=Decimal)
            expected = record.pop("properties") | record
            found = {name: value for name, value in row.items() if value is not None}
            for name, value in found.items():
                if types[name] == "JSON":
                    found[name] = json.loads(value)
                elif isinstance(value, float):
                    found[name] = Decimal(repr(value))
            assert found == expected, (found, expected)

    for rows in (rows_of(f"FROM read_csv('{csv}', sample_size = -1)"), pyarrow.csv.read_csv(csv).to_pylist()):
        assert len(rows) == len(lines) and rows[-1]["phone"] == "'+8613800000000" and rows[-1]["id"] == 2**53 + 1
        for line, row in zip(lines[:500], rows, strict=False):
            record = json.loads(line)
            assert (row["time"], json.loads(row["lib"])) == (record["time"], record["lib"])
            assert (row["$title"] or None) == record["properties"].get("$title")

    # An analyst's copy of the table, and DuckDB's own table of the log, are records still.
    copy = folder / "copy.parquet"
    duckdb.sql(f"COPY (FROM '{parquet}') TO '{copy}'")
    assert exported(copy) == [json.loads(line, parse_float=Decimal) for line in lines]
    log.write_text("".join(lines[:500]), encoding="utf-8")
    for columns in ("*", "* EXCLUDE (properties), properties.*"):
        duckdb.sql(f"COPY (SELECT {columns} FROM read_ndjson('{log}', timestampformat = 'none')) TO '{copy}'")
        assert exported(copy) == [json.loads(line, parse_float=Decimal) for line in lines[:500]]


def we_read_every_type(folder: Path) -> None:
    noon = dt.datetime(2024, 3, 1, 12, 0, 0, 47_000, tzinfo=dt.UTC)
    columns: dict[str, tuple[Any, Any, Any]] = {
        "tiny": (pa.int8(), -5, -5),
        "unsigned": (pa.uint64(), 2**64 - 1, 2**64 - 1),
        "word": (pa.uint32(), 2**32 - 1, 2**32 - 1),
        "single": (pa.float32(), 19.9, Decimal("19.9")),
        "missing": (pa.float64(), float("nan"), None),
        "money": (pa.decimal128(9, 2), Decimal("-0.05"), Decimal("-0.05")),
        "wide": (pa.decimal128(38, 3), Decimal(10**24 + 1), 10**24 + 1),
        "unmarked": (pa.binary(), "a\t\\北".encode(), "a\t\\北"),
        "key": (pa.uuid(), uuid.UUID(int=1).bytes, str(uuid.UUID(int=1))),
        "day": (pa.date32(), dt.date(1969, 12, 31), "1969-12-31"),
        "clock": (pa.time64("us"), dt.time(1, 2, 3), "01:02:03"),
        "instant": (pa.timestamp("ns", "UTC"), noon, "2024-03-01 20:00:00.047"),
        "local": (pa.timestamp("ms"), noon.replace(tzinfo=None), "2024-03-01 12:00:00.047"),
        "lists": (pa.list_(pa.list_(pa.string())), [["a", None], [], None, ['"']], [["a", None], [], None, ['"']]),
        "pairs": (pa.map_(pa.int32(), pa.list_(pa.bool_())), [(1, [True]), (2, [])], {"1": [True], "2": []}),
        "items": (
            pa.list_(pa.struct({"sku": pa.int64(), "tags": pa.list_(pa.string())})),
            [{"sku": 1, "tags": ["a", "b"]}, {"sku": None, "tags": None}],
            [{"sku": 1, "tags": ["a", "b"]}, {}],
        ),
    }
    arrays = {name: pa.array([value, None] * 700, kind) for name, (kind, value, _) in columns.items()}
    table = pa.table({"type": ["track"] * 1400} | arrays)
    expected = {name: value for name, (*_, value) in columns.items() if value is not None}
    for compression in ("none", "snappy", "gzip", "brotli", "lz4", "zstd"):
        for version in ("1.0", "2.0"):
            path = folder / "types.parquet"
            settings = {"row_group_size": 501, "data_page_size": 64, "write_batch_size": 9}
            pq.write_table(table, path, compression=compression, data_page_version=version, **settings)
            found = [record["properties"] for record in exported(path)]
            assert found == [expected, {}] * 700, (compression, version, found[0])


def we_read_a_servers_parquet(folder: Path) -> None:
    path = folder / "events.parquet"
    table = {
        "event": ["$SignUp"],
        "distinct_id": ["u1"],
        "user_id": [41],
        "time": [dt.datetime(2025, 1, 1, tzinfo=dt.UTC)],
        "$track_signup_original_id": ["a1"],
        "$is_login_id": [Decimal("1.000")],
        "tags": ["a\nb"],
    }
    pq.write_table(pa.table(table), path, use_deprecated_int96_timestamps=True)
    record = {"type": "track_signup", "event": "$SignUp", "distinct_id": "u1", "original_id": "a1", "time_free": True}
    properties = {"$is_login_id": True, "tags": ["a", "b"]}
    assert exported(path) == [record | {"time": 1_735_689_600_000, "properties": properties}]


def we_read_a_workbook(folder: Path) -> None:
    for epoch in (openpyxl.utils.datetime.WINDOWS_EPOCH, openpyxl.utils.datetime.MAC_EPOCH):
        book = openpyxl.Workbook()
        book.epoch = epoch
        at = dt.datetime(2024, 3, 1, 10, 0, 59, tzinfo=dt.UTC).replace(tzinfo=None)
        for row in (["Orders"], ["phone", "at", "code", "gift"], [13800000000, at, "007", True]):
            book.active.append(row)
        book.save(folder / "a.xlsx")
        flags = ["-df", "phone", "-ed", "Pay", "-tf", "at", "-O", "-"]
        [record] = sareplay("import", "csv_event", "-f", folder / "a.xlsx", *flags)
        assert (record["distinct_id"], record["time"]) == ("13800000000", 1_709_258_459_000)
        assert (record["properties"]["code"], record["properties"]["gift"]) == ("007", True)


if __name__ == "__main__":
    for test in (they_read_ours, we_read_every_type, we_read_a_servers_parquet, we_read_a_workbook):
        with tempfile.TemporaryDirectory() as scratch:
            test(Path(scratch))
        print(f"{test.__name__}: ok")
