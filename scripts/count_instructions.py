"""Counts the instructions that the core of a replay takes for a record, and compares them with stored figures.

Times on a shared machine are too noisy to notice a small loss. These counts repeat exactly.
"""

import argparse
import json
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import workloads
from timing import ROOT

STORED = ROOT / "benches" / "instructions" / "counts.json"
PARTS = ["index", "lookup", "edit", "splice"]
RECORDS = 400
# Allows for other versions of the compiler and of libc.
TOLERANCE = 0.10


def count(part: str, records: bytes) -> int:
    program = ROOT / "target" / "release" / "sareplay-instructions"
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "out"
        options = ["--tool=callgrind", "--quiet", "--toggle-collect=*::counted", f"--callgrind-out-file={out}"]
        subprocess.run(["valgrind", *options, program, part], input=records, check=True)
        total = re.search(r"^summary: (\d+)$", out.read_text(), re.MULTILINE)
    if not total or total[1] == "0":
        sys.exit(f"callgrind counted nothing for {part}")
    return round(int(total[1]) / RECORDS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accept", action="store_true", help="store the new counts")
    arguments = parser.parse_args()

    subprocess.run(["cargo", "build", "--release", "--locked", "-p", "sareplay-instructions"], cwd=ROOT, check=True)
    records = "".join(workloads.lines("events", RECORDS, 1)).encode()
    counts = {part: count(part, records) for part in PARTS}
    stored = json.loads(STORED.read_text())
    if arguments.accept:
        stored[platform.machine()] = counts
        STORED.write_text(json.dumps(stored, indent=2) + "\n")
    expected = stored.get(platform.machine()) or sys.exit(f"no counts are stored for {platform.machine()}; --accept")
    for part in PARTS:
        print(f"{part:8}{counts[part]:6} instructions a record, and {expected[part]} stored")
    if moved := [part for part in PARTS if abs(counts[part] / expected[part] - 1) > TOLERANCE]:
        sys.exit(f"{', '.join(moved)} moved by over {TOLERANCE:.0%}; if that is meant, run this with --accept")


if __name__ == "__main__":
    main()
