"""Times `run`, `diff` and `profile` beside their peers and a plain copy. Run it through bench.sh."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

import peers
import workloads
from timing import BINARY, CHAINS, OUT, WORK, Contestants, cached, check_agreement, medians, process

# Each shape comes to roughly the same number of bytes.
RECORDS = {"wide": 200_000, "small": 5_000_000}


def workload(shape: str, seed: int) -> Path:
    return cached(f"{shape}-{seed}.jsonl", workloads.lines(shape, RECORDS.get(shape, 1_000_000), seed))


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
    changed, chain = WORK / "changed.jsonl", "rewrite" if job.startswith("diff-all") else "classify"
    process(BINARY, "run", log, "--chain", CHAINS / f"{chain}.toml", "-o", changed)()
    if job.endswith("moved"):
        process("shuf", f"--random-source={log}", "-o", changed, changed)()
    os.sync()
    ours = process(BINARY, "diff", log, changed, "--key", "distinct_id", status=1)
    return {"sareplay": ours} | peers.queries("diff", OUT, log, changed)


def profile_job(job: str, log: Path) -> Contestants:
    ours = process(BINARY, "profile", log, "--report", WORK / "profile.json")
    return {"sareplay": ours} | peers.queries(job, OUT, log, log)


JOBS: dict[str, Callable[[str, Path], Contestants]] = {
    "classify": replay_job,
    "rewrite": replay_job,
    "compute": replay_job,
    "diff": diff_job,
    "diff-all": diff_job,
    "diff-moved": diff_job,
    "diff-all-moved": diff_job,
    "profile": profile_job,
}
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
            lead = min(seconds[peer] for peer in ("ClickHouse", "DuckDB") if peer in seconds) / seconds["sareplay"]
            cells = " | ".join(f"{seconds[name]:.2f}" if name in seconds else "" for name in COLUMNS)
            print(f"| {job} | {shape} | {log.stat().st_size / 1e6:.0f} | {cells} | {lead:.1f}x |", flush=True)
    OUT.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
