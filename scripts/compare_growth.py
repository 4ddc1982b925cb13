"""Runs inputs that strain time and memory at two sizes, N and ten times that. Run it through bench.sh."""

import argparse
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterable
from itertools import chain, islice
from pathlib import Path

import workloads
from timing import BINARY, ROOT, WORK, cached

FOLDER = WORK / "growth"
HEAD = '"type":"track","event":"E","distinct_id":"u","time":1735660800000'
DERIVE = (
    'use = "derive"\nwhen = { event = { not = { matches = "^D" } } }\n'
    'records = [{ set = { event = "D" }, keep_properties = true }]'
)

Words = list[str | Path]


def file(name: str, lines: Iterable[str]) -> Path:
    with (FOLDER / name).open("w", encoding="utf-8") as out:
        out.writelines(lines)
    return FOLDER / name


def events(records: int) -> Iterable[str]:
    with cached("events-1.jsonl", workloads.lines("events", 1_000_000, 1)).open(encoding="utf-8") as log:
        yield from islice(log, records)


def record(members: Iterable[str]) -> list[str]:
    return [f'{{{HEAD},"properties":{{{",".join(members)}}}}}\n']


def run(lines: Iterable[str], stages: Iterable[str], *flags: str) -> Words:
    stages_file = file("chain.toml", (f"[[stage]]\n{stage}\n" for stage in stages))
    return ["run", file("log", lines), "--chain", stages_file, "-o", "out", "--now", "2025-01-02T00:00:00Z", *flags]


def diff(old: Iterable[str], new: Iterable[str], *flags: str) -> Words:
    return ["diff", file("old", old), file("new", new), *flags]


def set_fields(numbers: Iterable[int]) -> str:
    return 'use = "set"\n' + "".join(f'fields."properties.f{it}" = {it}\n' for it in numbers)


def remembering(stage: str) -> Callable[[int], Words]:
    settings = (ROOT / "benches" / "stages" / f"{stage}.toml").read_text().split("[[stage]]\n")[1]
    line = '{{"type":"track","event":"E","distinct_id":"u{0}","_track_id":{0},"time":1735660800000}}\n'
    return lambda n: run(map(line.format, range(n)), [settings])


def lookup(rows: int) -> Words:
    lines = (f"{it},product number {it * 7919 % 10**7},{it % 1000}.5,brand{it % 977}\n" for it in range(rows))
    file("table.csv", chain(["id,name,price,brand\n"], lines))
    return run(events(5000), ['use = "lookup"\nfile = "table.csv"\nfrom = "properties.product_id"\ncolumn = "id"'])


def long_records(count: int, letter: str) -> Iterable[str]:
    return (f'{{"distinct_id":"{it}","text":"{letter * 15_000_000}"}}\n' for it in range(count))


def unrepeated(records: int) -> Iterable[str]:
    for number in range(records):
        members = ",".join(f'"k{number}_{it}":"v{number}"' for it in range(20))
        yield f'{{"type":"track","event":"E{number % 30}","distinct_id":"u{number}","properties":{{{members}}}}}\n'


CASES: dict[str, tuple[int, Callable[[int], Words]]] = {
    "`set` of N fields, on 5,000 records": (100, lambda n: run(events(5000), [set_fields(range(n))])),
    "N stages and `--diff`, on 50,000 records": (
        20,
        lambda n: run(events(50_000), (set_fields([it]) for it in range(n)), "--diff"),
    ),
    "`logagent` and `--diff`, on a record with N nulls": (
        4900,
        lambda n: run(record(f'"k{it}":null' for it in range(n)), ['use = "logagent"'], "--diff"),
    ),
    "`remove` of a key that is there N times": (
        4900,
        lambda n: run(record(['"k":1'] * n), ['use = "remove"\nfields = ["properties.k"]']),
    ),
    "Arrays of N `{}`, with `--diff`": (
        50_000,
        lambda n: run([f"[{','.join(['{}'] * n)}]\n"] * 8, [set_fields([1]), set_fields([2])], "--diff"),
    ),
    "`derive` twenty times, on arrays of N events": (
        2100,
        lambda n: run([f"[{','.join(map(str.strip, events(n)))}]\n"] * 3, [DERIVE] * 20, "--diff"),
    ),
    "The same on N lines, with `--threads 32`": (
        20_000,
        lambda n: run(events(n), [DERIVE] * 20, "--diff", "--threads", "32"),
    ),
    "Keyed `diff` of N records of 15 MB": (
        2,
        lambda n: diff(long_records(n, "a"), long_records(n, "b"), "--key", "distinct_id"),
    ),
    "`diff` of N bad lines": (300_000, lambda n: diff(map("a {}\n".format, range(n)), map("b {}\n".format, range(n)))),
    "`diff` of N events, reversed, by one key": (
        100_000,
        lambda n: diff(events(n), reversed(list(events(n))), "--key", "project"),
    ),
    "`profile` of N records whose keys and values never repeat": (
        30_000,
        lambda n: ["profile", file("log", unrepeated(n)), "--report", "out.json"],
    ),
    "`lookup` in N rows of 45 bytes": (230_000, lookup),
    "`dedupe` of N keys": (400_000, remembering("dedupe")),
    "`first_seen` of N users": (400_000, remembering("first_seen")),
}


def measure(words: Words) -> str:
    """The least time of three runs, and the peak memory of the last."""
    seconds = []
    for _ in range(3):
        (FOLDER / "out").unlink(missing_ok=True)
        start = time.perf_counter()
        command: Words = ["/usr/bin/time", "-qo", "peak", "-f", "%M", BINARY, *words]
        done = subprocess.run(command, cwd=FOLDER, capture_output=True, check=False)
        seconds.append(time.perf_counter() - start)
        if done.returncode not in (0, 1):
            raise SystemExit(done.stderr.decode())
    return f"{min(seconds):.2f} | {int((FOLDER / 'peak').read_text()) / 1000:.0f}"


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    os.environ["SAREPLAY_HOME"] = str(FOLDER)
    print("| Case | N | Seconds | MB | Seconds at 10 N | MB at 10 N |\n|---|--:|--:|--:|--:|--:|")
    for name, (size, make) in CASES.items():
        FOLDER.mkdir(exist_ok=True)
        print(f"| {name} | {size:,} | {measure(make(size))} | {measure(make(10 * size))} |", flush=True)
        shutil.rmtree(FOLDER)


if __name__ == "__main__":
    main()
