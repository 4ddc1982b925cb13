"""Replays logs on Apache Spark: spark-submit spark_replay.py INPUT... --chain FILE -o FOLDER."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from pyspark import SparkFiles, StorageLevel
from pyspark.sql import SparkSession

BLOCK = 1 << 20
# What an executor made, the piece of input that it is from, and whole lines without the last newline.
Result = tuple[str, str, bytes]


def replay(binary: str, flags: list[str], rows: Iterable[Any]) -> Iterator[Result]:
    """Runs the binary on each piece of a file. It leaves nothing behind, so Spark may try it again."""
    for (file, offset), lines in groupby(rows, key=lambda row: (row[0], row[1])):
        piece = f"{file}@{offset}" if offset else file
        with tempfile.TemporaryDirectory() as scratch:
            paths = {kind: Path(scratch, f"{kind}.json") for kind in ("output", "rejects", "summary", "report")}
            log = Path(scratch, "log")
            with log.open("wb") as out:
                out.writelines(line + b"\n" for _, _, line in lines)
            command = [SparkFiles.get(binary), "run", str(log), "--threads", "1", *flags]
            run([*command, *(f"--{kind}={path}" for kind, path in paths.items())], SparkFiles.getRootDirectory())
            local, true = (json.dumps(name, ensure_ascii=False).encode() for name in (str(log), piece))
            for kind, path in paths.items():
                for block in blocks(path, BLOCK if kind in ("output", "rejects") else -1):
                    yield kind, f"{file}@{offset:020}", block if kind == "output" else block.replace(local, true)


def blocks(path: Path, size: int) -> Iterator[bytes]:
    if path.exists():
        with path.open("rb") as file:
            while lines := file.readlines(size):
                yield b"".join(lines).removesuffix(b"\n")


def run(command: list[str], folder: str | None = None) -> bytes:
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    if done.returncode not in (0, 1):
        raise RuntimeError(done.stderr.decode(errors="replace").strip())
    return done.stdout


def merged(binary: str, texts: list[bytes]) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        for number, text in enumerate(texts):
            Path(scratch, f"{number:09}").write_bytes(text)
        return run([binary, "merge", scratch])


def save(frame: Any, folder: str) -> None:
    """The cast keeps every byte."""
    frame.selectExpr("cast(text as string)").write.text(folder)


def save_privately(frame: Any, name: str) -> Path:
    """Writes to a file on the driver that only its owner can read."""
    folder = Path(os.environ.get("SAREPLAY_HOME") or Path.home() / ".sareplay", "rejects")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=folder, prefix=f"{name}-", suffix=".rejects.jsonl", delete=False) as file:
        file.writelines(row.text + b"\n" for row in frame.toLocalIterator())
    return Path(file.name)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("inputs", nargs="+", help="anything that Spark reads as text")
    parser.add_argument("--chain", type=Path, required=True)
    parser.add_argument("-o", "--output", required=True, help="a new folder for records, rejects, summary and report")
    parser.add_argument("--rejects", help="a new folder for the rejects, in place of that one")
    parser.add_argument("--binary", default="sareplay", help="one that runs on the driver and the executors")
    parser.add_argument("--ship", action="append", default=[], help="a file that the chain names, beside it")
    for flag in ("--now", "--timezone", "--encoding"):
        parser.add_argument(flag, help="as for sareplay run")
    arguments = parser.parse_args()
    binary = os.path.abspath(shutil.which(arguments.binary) or parser.error(f"{arguments.binary} is not found"))
    flags = [f"--{name}={value}" for name in ("now", "timezone", "encoding") if (value := getattr(arguments, name))]

    # An empty shard finds what is wrong with the chain at once, and its account is the sum of nothing.
    with tempfile.TemporaryDirectory() as scratch:
        empty, nothing = Path(scratch, "log"), {kind: Path(scratch, f"{kind}.json") for kind in ("summary", "report")}
        empty.touch()
        trial = [binary, "run", str(empty), "--shard=1/1", f"--chain={arguments.chain}", *flags]
        try:
            run([*trial, *(f"--{kind}={path}" for kind, path in nothing.items())])
        except RuntimeError as error:
            parser.exit(2, f"{error}\n")
        accounts = {kind: [path.read_bytes()] for kind, path in nothing.items()}

    spark = SparkSession.builder.appName("sareplay").getOrCreate()
    for file in (binary, arguments.chain, *arguments.ship):
        spark.sparkContext.addFile(os.path.abspath(file))
    # As bytes, since Spark's strings would mend a line that is not UTF-8.
    columns = ("_metadata.file_path", "_metadata.file_block_start", "cast(value as binary)")
    rows = spark.read.option("recursiveFileLookup", True).text(arguments.inputs, lineSep="\n").selectExpr(*columns)
    work = partial(replay, os.path.basename(binary), [f"--chain={arguments.chain.name}", *flags])
    results = spark.createDataFrame(rows.rdd.mapPartitions(work), "kind string, piece string, text binary")
    results.persist(StorageLevel.DISK_ONLY)

    for kind, _, text in sorted(results.where("kind in ('summary', 'report')").collect()):
        accounts[kind].append(text)
    totals = {kind: merged(binary, texts).rstrip() for kind, texts in accounts.items()}
    summary, rejects = json.loads(totals["summary"]), results.where("kind = 'rejects'")
    # A summary has this key only if the chain masks. The output is then meant to be shared.
    if arguments.rejects or "rejects_are_masked" not in summary:
        save(rejects, arguments.rejects or f"{arguments.output}/rejects")
    elif summary["rejected"]:
        print(f"the rejects are not masked, and are in {save_privately(rejects, 'spark')}", file=sys.stderr)
    for kind, text in totals.items():
        save(spark.createDataFrame([(text,)], "text binary").coalesce(1), f"{arguments.output}/{kind}")
    # Last, so that records are never there without their rejects.
    save(results.where("kind = 'output'"), f"{arguments.output}/records")
    spark.stop()

    print("   ".join(f"{summary[key]:,} {key}" for key in ("read", "written", "dropped", "rejected")), file=sys.stderr)
    return 1 if summary["rejected"] else 0


if __name__ == "__main__":
    sys.exit(main())
