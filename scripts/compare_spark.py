"""Times a replay on Spark's local mode beside the same shards as processes. Run it through bench.sh."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from timing import BINARY, CHAINS, OUT, ROOT, events, medians, process

CLASSIFY = CHAINS / "classify.toml"
CORES = os.cpu_count() or 1


def on_spark(log: Path) -> Callable[[], object]:
    submit: list[str | Path] = [Path(sys.executable).with_name("spark-submit"), "--master", f"local[{CORES}]"]
    submit += ["--conf", "spark.ui.enabled=false", ROOT / "scripts" / "spark_replay.py"]
    return process(*submit, log, "--chain", CLASSIFY, "--binary", BINARY, "-o", OUT)


def in_shards(log: Path) -> None:
    OUT.mkdir()
    command: list[str | Path] = [BINARY, "run", log, "--chain", CLASSIFY, "--threads=1"]
    shards = [
        subprocess.Popen([*command, f"--shard={number}/{CORES}", "-o", OUT / str(number)], stderr=subprocess.DEVNULL)
        for number in range(1, CORES + 1)
    ]
    if any(shard.wait() for shard in shards):
        raise SystemExit("a shard has failed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=10_000_000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    programs = Path(sys.executable).parent
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PATH=f"{programs}{os.pathsep}{os.environ['PATH']}")
    log, tiny = (events(records, arguments.seed) for records in (arguments.records, 10))
    contestants = {"spark": on_spark(log), "start": on_spark(tiny), "shards": lambda: in_shards(log)}
    spark, start, shards = medians(contestants, 1).values()
    print("| Spark | Its start-up | Shards | Ratio after start-up |\n|--:|--:|--:|--:|")
    print(f"| {spark:.1f} | {start:.1f} | {shards:.1f} | {(spark - start) / shards:.2f} |")
    subprocess.run(["rm", "-rf", OUT], check=True)


if __name__ == "__main__":
    main()
