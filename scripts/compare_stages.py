"""Times each built-in stage, and a JAR, beside the empty chain. Run it through bench.sh."""

import argparse
import os
from pathlib import Path

import workloads
from timing import BINARY, OUT, ROOT, WORK, cached, medians, process


def main() -> None:
    os.environ["MASK_KEY"] = "a key for benchmarks"
    jar = WORK / "jar.toml"
    jar.write_text(f"[[stage]]\nuse = 'jar'\npath = '{os.environ['JARS']}/whole'\nclass = 'com.example.Classifier'\n")
    chains = {path.stem: path for path in [*sorted((ROOT / "benches" / "stages").glob("*.toml")), jar]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stages", nargs="+", choices=list(chains), default=list(chains))
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    log = cached(f"events-{arguments.seed}.jsonl", workloads.lines("events", 1_000_000, arguments.seed))
    run: list[str | Path] = [BINARY, "run", log, "-o", OUT, "--now", "2025-01-02T00:00:00Z"]
    print("| Stage | Seconds | Empty chain | Share of its speed |\n|---|--:|--:|--:|")
    for name in arguments.stages:
        contestants = {"stage": process(*run, "--chain", chains[name]), "empty": process(*run)}
        stage, empty = medians(contestants, arguments.rounds).values()
        print(f"| {name} | {stage:.2f} | {empty:.2f} | {empty / stage:.0%} |", flush=True)
    OUT.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
