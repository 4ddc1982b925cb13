"""Times sareplay beside its peers and a plain copy, and prints a table. Run it through bench.sh."""

import argparse
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from itertools import islice, zip_longest
from pathlib import Path

import peers
import workloads

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "target" / "bench"
BINARY = ROOT / "target" / "release" / "sareplay"
CHAINS = ROOT / "benches" / "chains"
OUT = WORK / "out"
# Each shape comes to roughly the same number of bytes.
RECORDS = {"wide": 200_000, "small": 5_000_000}

Contestants = dict[str, Callable[[], object]]


def workload(shape: str, seed: int) -> Path:
    path = WORK / f"{shape}-{seed}.jsonl"
    if not path.exists():
        with OUT.open("w", encoding="utf-8") as out:
            out.writelines(workloads.lines(shape, RECORDS.get(shape, 1_000_000), seed))
        OUT.rename(path)
    return path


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
    OUT.unlink(missing_ok=True)
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def check_agreement(ours: Callable[[], object], theirs: Callable[[], object]) -> None:
    """Both must write as many records, and the same ones at the start."""
    results = []
    for run in (ours, theirs):
        run()
        with OUT.open("rb") as lines:
            results.append([json.loads(line) for line in islice(lines, 5000)] + [sum(1 for _ in lines)])
    for left, right in zip_longest(*results):
        if left != right:
            raise SystemExit(f"sareplay wrote {left} where DuckDB wrote {right}")


def replay_job(job: str, log: Path) -> Contestants:
    command: list[str | Path] = [BINARY, "run", log, "--chain", CHAINS / f"{job}.toml", "-o", OUT]
    contestants = {
        "sareplay": process(*command),
        "with --diff": process(*command, "--diff"),
        "copy": process("dd", f"if={log}", f"of={OUT}", "bs=256k"),
    } | peers.queries(job, OUT, log, log)
    check_agreement(contestants["sareplay"], contestants["DuckDB"])
    return contestants


def diff_job(job: str, log: Path) -> Contestants:
    classified = WORK / "classified.jsonl"
    process(BINARY, "run", log, "--chain", CHAINS / "classify.toml", "-o", classified)()
    os.sync()
    ours = process(BINARY, "diff", log, classified, "--key", "distinct_id", status=1)
    return {"sareplay": ours} | peers.queries(job, OUT, log, classified)


JOBS: dict[str, Callable[[str, Path], Contestants]] = {"classify": replay_job, "rewrite": replay_job, "diff": diff_job}
COLUMNS = ["sareplay", "with --diff", "copy", "ClickHouse", "DuckDB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=list(JOBS), default=list(JOBS))
    parser.add_argument("--shapes", nargs="+", choices=list(workloads.SHAPES), default=list(workloads.SHAPES))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    logs = {shape: workload(shape, arguments.seed) for shape in arguments.shapes}
    print(f"| Job | Shape | MB | {' | '.join(COLUMNS)} | Lead |\n|---|---|{'--:|' * (len(COLUMNS) + 2)}")
    for job in arguments.jobs:
        for shape, log in logs.items():
            seconds = medians(JOBS[job](job, log), arguments.rounds)
            lead = min(seconds["ClickHouse"], seconds["DuckDB"]) / seconds["sareplay"]
            cells = " | ".join(f"{seconds[name]:.2f}" if name in seconds else "" for name in COLUMNS)
            print(f"| {job} | {shape} | {log.stat().st_size / 1e6:.0f} | {cells} | {lead:.1f}x |", flush=True)
    OUT.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
