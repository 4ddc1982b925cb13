"""What the benchmarks share: their files, and a fair way to take times."""

import json
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, zip_longest
from pathlib import Path

import workloads

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "target" / "bench"
BINARY = ROOT / "target" / "release" / "sareplay"
CHAINS = ROOT / "benches" / "chains"
OUT = WORK / "out"

Contestants = dict[str, Callable[[], object]]


def cached(name: str, lines: Iterable[str]) -> Path:
    path = WORK / name
    if not path.exists():
        with OUT.open("w", encoding="utf-8") as out:
            out.writelines(lines)
        OUT.rename(path)
    return path


def events(records: int, seed: int) -> Path:
    """Beyond a million, the same million comes again."""
    million = cached(f"events-{seed}.jsonl", workloads.lines("events", 1_000_000, seed))

    def lines() -> Iterator[str]:
        while True:
            with million.open(encoding="utf-8") as file:
                yield from file

    return million if records == 1_000_000 else cached(f"events-{seed}-{records}.jsonl", islice(lines(), records))


def process(*command: str | Path, status: int = 0) -> Callable[[], object]:
    def run() -> None:
        done = subprocess.run(command, capture_output=True, check=False)
        if done.returncode != status:
            raise SystemExit(f"{command} ended with {done.returncode}: {done.stderr.decode()}")

    return run


def medians(contestants: Contestants, rounds: int) -> dict[str, float]:
    """The contestants take turns, so that noise hits them alike.

    A turn is a warm-up and three timings, because ClickHouse is a third slower after a pause.
    """
    seconds: dict[str, list[float]] = {name: [] for name in contestants}
    for _ in range(rounds):
        for name, run in contestants.items():
            seconds[name] += [timed(run) for _ in range(4)][1:]
    return {name: statistics.median(times) for name, times in seconds.items()}


def timed(run: Callable[[], object]) -> float:
    if OUT.is_dir():
        shutil.rmtree(OUT)
    OUT.unlink(missing_ok=True)
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def check_agreement(ours: Callable[[], object], theirs: Callable[[], object]) -> None:
    """Both must write as many records, and the same ones at the start."""
    results = []
    for run in (ours, theirs):
        timed(run)
        with OUT.open("rb") as lines:
            results.append([comparable(line) for line in islice(lines, 5000)] + [sum(1 for _ in lines)])
    for left, right in zip_longest(*results):
        if left != right:
            raise SystemExit(f"sareplay wrote {left} where its peer wrote {right}")


def comparable(line: bytes) -> object:
    """A record without what names the tool that made it, and without the empty values that peers write."""
    record = json.loads(line)
    if record.get("time_free"):
        for key in ("lib", "_track_id"):
            record.pop(key, None)
        properties = record["properties"].items()
        record["properties"] = {key: it for key, it in properties if it not in (None, "") and key != "$lib_version"}
    return record
