"""Runs sareplay on Apache Spark: spark-submit spark_replay.py INPUT... --chain FILE -o FOLDER [-- FLAG...].

The input is done in pieces. If all machines see the input and the output as files, a piece is a shard, which the
binary reads and writes itself. Otherwise Spark reads and writes, and a piece is what it cuts from one file.
"""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from pyspark import SparkFiles, StorageLevel, TaskContext
from pyspark.sql import SparkSession

BLOCK_BYTES = 1 << 20
SHARD_BYTES = 1 << 30
ACCOUNTS = ("summary", "report")
# How a file of each format ends. Spark writes that after every row, so a row is a file's bytes without it.
ENDINGS = {"jsonl": b"\n", "csv": b"\n", "parquet": b"PAR1"}


@dataclass(frozen=True)
class Job:
    """What is the same for every piece."""

    binary: str
    command: str
    flags: list[str]
    format: str

    def call(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        shipped = os.path.abspath(SparkFiles.getRootDirectory())
        done = subprocess.run([Path(shipped, self.binary), *arguments], cwd=shipped, capture_output=True, check=False)
        if done.returncode not in (0, 1):
            raise RuntimeError(done.stderr.decode(errors="replace").strip())
        return done

    def run(self, source: list[str], records: Path, rejects: Path) -> dict[str, bytes]:
        """Does one piece, and gives its accounts and its exit status."""
        with tempfile.TemporaryDirectory() as scratch:
            accounts = {kind: Path(scratch, f"{kind}.json") for kind in ACCOUNTS}
            files = accounts | {"rejects": rejects} | ({"output": records} if self.command == "run" else {})
            done = self.call(self.command, *source, *self.flags, *(f"--{kind}={path}" for kind, path in files.items()))
            return {kind: path.read_bytes() for kind, path in accounts.items()} | {"status": b"%d" % done.returncode}

    def merge(self, texts: Iterable[bytes]) -> bytes:
        with tempfile.TemporaryDirectory() as scratch:
            for number, text in enumerate(texts):
                Path(scratch, f"{number:09}").write_bytes(text)
            return self.call("merge", scratch).stdout


class Place:
    """A path in one of Hadoop's file systems, as the driver sees it."""

    def __init__(self, spark: Any, path: Any) -> None:
        self.spark, self.new_path = spark, spark.sparkContext._jvm.org.apache.hadoop.fs.Path
        path = self.new_path(path) if isinstance(path, str) else path
        self.system = path.getFileSystem(spark.sparkContext._jsc.hadoopConfiguration())
        self.path = self.system.makeQualified(path)
        self.url: str = self.path.toString()
        self.file = Path(self.path.toUri().getPath()) if self.url.startswith("file:") else None
        if self.file:
            # Without the checksum files that Hadoop would put beside ours.
            self.system = self.system.getRawFileSystem()

    def __truediv__(self, name: str) -> "Place":
        return Place(self.spark, self.new_path(self.path, name))

    def glob(self) -> list["Place"]:
        return [Place(self.spark, found.getPath()) for found in self.system.globStatus(self.path) or []]

    def write(self, text: bytes) -> None:
        stream = self.system.create(self.path, False)
        stream.write(text)
        stream.close()

    def move_to(self, other: "Place") -> None:
        self.system.mkdirs(other.path.getParent())
        if not self.system.rename(self.path, other.path):
            raise RuntimeError(f"cannot rename {self.url} to {other.url}")


@dataclass
class Piece:
    """What one piece came to. Its files wait under a temporary name, since Spark may try a task twice."""

    accounts: dict[str, bytes]
    files: dict[str, Place]


def run_shard(job: Job, inputs: list[str], folders: dict[str, Path], count: int, index: int) -> dict[str, bytes]:
    """A task. Rejects that have no folder go back to the driver with the accounts."""
    context = TaskContext.get()
    assert context is not None
    attempt = f"{index}-{context.attemptNumber()}"
    with tempfile.TemporaryDirectory() as scratch:
        records = folders.get("records", Path(scratch)) / f"{attempt}.{job.format}"
        rejects = folders.get("rejects", Path(scratch)) / f"{attempt}.rejects.jsonl"
        result = job.run([*inputs, f"--shard={index + 1}/{count}"], records, rejects)
        if "rejects" not in folders and rejects.exists():
            result["rejects"] = rejects.read_bytes()
    return result | {"attempt": attempt.encode()}


def by_shards(spark: Any, job: Job, inputs: list[Place], waiting: dict[str, Place], count: int | None) -> list[Piece]:
    size = sum(it.system.getContentSummary(it.path).getLength() for it in inputs)
    count = count or max(spark.sparkContext.defaultParallelism, size // SHARD_BYTES)
    folders = {kind: place.file for kind, place in waiting.items() if place.file}
    for folder in folders.values():
        folder.mkdir(parents=True)
    task = partial(run_shard, job, [str(it.file) for it in inputs], folders, count)
    endings = {"records": job.format, "rejects": "rejects.jsonl"}
    return [
        Piece(result, {kind: waiting[kind] / f"{result['attempt'].decode()}.{endings[kind]}" for kind in waiting})
        for result in spark.sparkContext.parallelize(range(count), count).map(task).collect()
    ]


def key_of(file: str, offset: int) -> str:
    """A name for a piece that is safe in any path."""
    return hashlib.sha256(f"{file}@{offset}".encode()).hexdigest()


def blocks(path: Path, ending: bytes) -> Iterator[bytes]:
    if path.exists():
        with path.open("rb") as file:
            while lines := file.readlines(BLOCK_BYTES if ending == b"\n" else -1):
                yield b"".join(lines).removesuffix(ending)


def run_lines(job: Job, rows: Iterable[Any]) -> Iterator[tuple[str, int, str, str, int, bytes]]:
    """A task. It leaves nothing behind, and gives all that it made as numbered blocks."""
    for (file, offset), lines in groupby(rows, key=lambda row: (row[0], row[1])):
        with tempfile.TemporaryDirectory() as scratch:
            log, records, rejects = (Path(scratch, name) for name in ("log", f"records.{job.format}", "rejects.jsonl"))
            with log.open("wb") as out:
                out.writelines(line + b"\n" for _, _, line in lines)
            accounts = job.run([str(log), "--shard=1/1"], records, rejects)
            made: dict[str, Iterable[bytes]] = {kind: [text] for kind, text in accounts.items()}
            made |= {"records": blocks(records, ENDINGS[job.format]), "rejects": blocks(rejects, b"\n")}
            # Places name the input, and not its copy.
            copy, true = (
                json.dumps(name, ensure_ascii=False).encode()[1:-1]
                for name in (str(log), f"{file}@{offset}" if offset else file)
            )
            for kind, texts in made.items():
                for number, text in enumerate(texts):
                    text = text if kind == "records" else text.replace(copy, true)
                    yield file, offset, key_of(file, offset), kind, number, text


def by_lines(spark: Any, job: Job, inputs: list[Place], waiting: dict[str, Place]) -> list[Piece]:
    # As bytes, since Spark's strings would mend a line that is not UTF-8.
    columns = ("_metadata.file_path", "_metadata.file_block_start", "cast(value as binary)")
    lines = spark.read.option("recursiveFileLookup", True).text([it.url for it in inputs], lineSep="\n")
    schema = "file string, offset long, key string, kind string, number int, text binary"
    results = spark.createDataFrame(lines.selectExpr(*columns).rdd.mapPartitions(partial(run_lines, job)), schema)
    results.persist(StorageLevel.DISK_ONLY)

    for kind, place in waiting.items():
        rows = results.where(results.kind == kind).sortWithinPartitions("key", "number")
        ending = ENDINGS[job.format if kind == "records" else "jsonl"].decode()
        # The cast keeps every byte.
        rows.selectExpr("key", "cast(text as string)").write.partitionBy("key").text(place.url, lineSep=ending)

    roots = [it.path.toUri().getRawPath() for it in inputs]

    def place_in_input(row: Any) -> tuple[int, list[str], int, int]:
        root = next((number for number, root in enumerate(roots) if f"{root}/" in f"{row.file}/"), 0)
        return root, row.file.split("/"), row.offset, row.number

    pieces: dict[str, Piece] = {}
    for row in sorted(results.where(~results.kind.isin(*waiting, "records")).collect(), key=place_in_input):
        if row.key not in pieces:
            files = {kind: file for kind in waiting for file in (waiting[kind] / f"key={row.key}/part-*").glob()}
            pieces[row.key] = Piece({}, files)
        accounts = pieces[row.key].accounts
        accounts[row.kind] = accounts.get(row.kind, b"") + row.text + (b"\n" if row.kind == "rejects" else b"")
    return list(pieces.values())


def publish(pieces: list[Piece], kind: str, counted_as: str, folder: Place, extension: str) -> None:
    """Names the files of one kind in input order."""
    parts = [piece.files[kind] for piece in pieces if json.loads(piece.accounts["summary"])[counted_as]]
    for number, part in enumerate(parts):
        part.move_to(folder / f"part-{number:0{max(5, len(str(len(parts))))}}.{extension}")
    folder.system.delete((folder / "_temporary").path, True)
    (folder / "_SUCCESS").write(b"")


def save_privately(texts: Iterable[bytes]) -> Path:
    """Writes to a file on the driver that only its owner can read."""
    folder = Path(os.environ.get("SAREPLAY_HOME") or Path.home() / ".sareplay", "rejects")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=folder, prefix="spark-", suffix=".rejects.jsonl", delete=False) as file:
        file.writelines(texts)
    return Path(file.name)


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    """Ours, and those after `--`, which are the binary's."""
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("inputs", nargs="+", help="files, folders or globs, in any file system that Spark reads")
    parser.add_argument("--command", choices=("run", "check", "profile"), default="run")
    parser.add_argument("--chain", type=Path)
    parser.add_argument("-o", "--output", required=True, help="a new folder for records, rejects, summary and report")
    parser.add_argument("--format", choices=ENDINGS, default="jsonl", help="of the records")
    parser.add_argument("--rejects", help="a new folder for the rejects, in place of that one")
    parser.add_argument("--shards", type=int, help="default: one for each core, or for each GiB if that is more")
    parser.add_argument("--binary", default="sareplay", help="one that runs on the driver and the executors")
    parser.add_argument("--ship", action="append", default=[], help="a file that the chain or a FLAG names")
    # Every piece must take the same time for the present.
    parser.add_argument("--now", default=datetime.now().astimezone().isoformat(timespec="milliseconds"))
    for flag in ("--timezone", "--encoding"):
        parser.add_argument(flag, help="as for sareplay run")
    end = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments = parser.parse_args(sys.argv[1:end])
    arguments.binary = shutil.which(arguments.binary) or parser.error(f"{arguments.binary} is not found")
    if arguments.shards is not None and arguments.shards < 1:
        parser.error("--shards must be 1 or more")
    for file in filter(None, (arguments.chain, *arguments.ship)):
        if not os.path.isfile(file):
            parser.error(f"{file} is not a file")
    return arguments, sys.argv[end + 1 :]


def ship(spark: Any, arguments: argparse.Namespace, flags: list[str]) -> Job:
    for file in filter(None, (arguments.binary, arguments.chain, *arguments.ship)):
        spark.sparkContext.addFile(os.path.abspath(file))
    values = {name: getattr(arguments, name) for name in ("now", "timezone", "encoding")}
    values |= {"chain": arguments.chain and arguments.chain.name, "threads": spark.conf.get("spark.task.cpus", "1")}
    flags = [*(f"--{name}={value}" for name, value in values.items() if value), *flags]
    return Job(os.path.basename(arguments.binary), arguments.command, flags, arguments.format)


def replay(spark: Any, arguments: argparse.Namespace, flags: list[str]) -> int:
    job, output = ship(spark, arguments, flags), Place(spark, arguments.output)
    inputs: list[Place] = []
    for name in arguments.inputs:
        if not (found := Place(spark, name).glob()):
            raise RuntimeError(f"there is no {name}")
        inputs += found

    # An empty shard finds at once what is wrong with the flags, and its accounts are the sum of nothing.
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "log")
        log.touch()
        nothing = job.run([str(log), "--shard=1/1"], Path(scratch, f"records.{job.format}"), Path(scratch, "rejects"))

    folders = {"records": output / "records"} if job.command == "run" else {}
    # A summary has this key only if the chain masks. The output is then meant to be shared.
    if arguments.rejects or "rejects_are_masked" not in json.loads(nothing["summary"]):
        folders["rejects"] = Place(spark, arguments.rejects) if arguments.rejects else output / "rejects"
    for folder in (*folders.values(), *(output / kind for kind in ACCOUNTS)):
        if folder.system.exists(folder.path):
            raise RuntimeError(f"{folder.url} exists; delete it, or name a new folder")
        # A later shard would find the files of an earlier one there.
        if any(folder.url.startswith(f"{it.url}/") for it in inputs):
            raise RuntimeError(f"{folder.url} is inside an input; name a folder beside it")

    waiting = {kind: folder / "_temporary" for kind, folder in folders.items()}
    if all(place.file for place in (*inputs, *waiting.values())):
        pieces = by_shards(spark, job, inputs, waiting, arguments.shards)
    else:
        pieces = by_lines(spark, job, inputs, waiting)

    totals = {kind: job.merge([piece.accounts[kind] for piece in pieces] or [nothing[kind]]) for kind in ACCOUNTS}
    summary = json.loads(totals["summary"])
    if "rejects" in folders:
        publish(pieces, "rejects", "rejected", folders["rejects"], "jsonl")
    elif summary["rejected"]:
        private = save_privately(piece.accounts.get("rejects", b"") for piece in pieces)
        print(f"the rejects are not masked, and are in {private}", file=sys.stderr)
    for kind, text in totals.items():
        (output / kind / "part-00000.json").write(text)
    # Last, so that records are never there without their rejects.
    if "records" in folders:
        publish(pieces, "records", "written", folders["records"], job.format)

    print("   ".join(f"{summary[key]:,} {key}" for key in ("read", "written", "dropped", "rejected")), file=sys.stderr)
    return max((int(piece.accounts["status"]) for piece in pieces), default=0)


def main() -> int:
    arguments, flags = parse_arguments()
    with SparkSession.builder.appName("sareplay").getOrCreate() as spark:
        try:
            return replay(spark, arguments, flags)
        except RuntimeError as error:
            print(error, file=sys.stderr)
            return 2


if __name__ == "__main__":
    sys.exit(main())
