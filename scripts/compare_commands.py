"""Times each command on ten records, beside one that only prints the version. Run it through bench.sh."""

import argparse
import shutil
from pathlib import Path

import row_workloads
from timing import BINARY, CHAINS, OUT, ROOT, WORK, cached, events, medians, process

RECORDS = 10
FOLDER = WORK / "commands"

Words = list[str | Path]


def commands() -> dict[str, tuple[Words, int]]:
    """Each with its exit status."""
    log, rows = events(RECORDS, 1), cached(f"orders-1-{RECORDS}.csv", row_workloads.orders("orders", RECORDS, 1))
    changed, table, summary, case = (FOLDER / it for it in ("changed.jsonl", "table.parquet", "summary.json", "case"))
    rewrite, ten = CHAINS / "rewrite.toml", CHAINS / "ten.toml"
    process(BINARY, "run", log, "--chain", rewrite, "-o", changed, "-o", table, "--shard", "1/1", "--summary", summary)()
    process(BINARY, "test", case, "--from", log, "--chain", rewrite, "--accept")()
    return {
        "run": (["run", log, "-o", OUT], 0),
        "run, ten stages": (["run", log, "--chain", ten, "-o", OUT, "--diff"], 0),
        "run, to Parquet": (["run", log, "-o", FOLDER / "out.parquet"], 0),
        "diff": (["diff", log, changed, "--key", "distinct_id"], 1),
        "diff, two chains": (["diff", log, "--old", rewrite, "--new", ten], 1),
        "check": (["check", log, "--now", "2025-01-02T00:00:00Z"], 0),
        "profile": (["profile", log, "--report", FOLDER / "profile.html"], 0),
        "test": (["test", case], 0),
        "merge": (["merge", summary], 0),
        "import, CSV": (["import", "csv_event", "-f", rows, "-df", "uid", "-ef", "action", "-tf", "at", "-o", OUT], 0),
        "import, Parquet": (["import", "exported", "-f", table, "-o", OUT], 0),
        "job": (["job", ROOT / "benches" / "jobs" / "csv.json", f"-Dpath={rows}", "-o", OUT], 0),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10)
    arguments = parser.parse_args()

    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    print("| Command | Milliseconds | `--version` |\n|---|--:|--:|")
    for name, (words, status) in commands().items():
        contestants = {"command": process(BINARY, *words, status=status), "floor": process(BINARY, "--version")}
        own, floor = medians(contestants, arguments.rounds).values()
        print(f"| {name} | {own * 1000:.1f} | {floor * 1000:.1f} |", flush=True)
    OUT.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
