"""Checks that a local cluster of two executors gives what one process does: spark_test.py BINARY."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pyspark

ROOT = Path(__file__).resolve().parent.parent


def lines(*files: Path) -> list[bytes]:
    return sorted(line for file in files for line in file.read_bytes().split(b"\n")[:-1])


def submit(scratch: Path, master: str, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
    home = Path(pyspark.__file__).parent
    scala = next(home.glob("jars/scala-library-*")).name.split("-")[2].rsplit(".", 1)[0]
    settings = {"SPARK_HOME": str(home), "SPARK_SCALA_VERSION": scala, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings |= {"PYSPARK_PYTHON": sys.executable, "SAREPLAY_HOME": str(scratch / "home"), "MASK_KEY": "example"}
    command: list[str | Path] = [home / "bin/spark-submit", "--master", master]
    command += ["--conf", "spark.ui.enabled=false", "--conf", "spark.sql.files.maxPartitionBytes=40000"]
    command += [ROOT / "scripts/spark_replay.py", *arguments]
    return subprocess.run(command, cwd=scratch, env=os.environ | settings, capture_output=True, text=True, check=False)


def check_masking(binary: str, scratch: Path) -> None:
    """Rejects are not masked, so they stay out of the output."""
    log, chain, out = scratch / "ids", ROOT / "benches/stages/mask_ids.toml", scratch / "masked"
    log.write_text('{"distinct_id":"13900001111"}\n{"distinct_id":u13900001111}\n')
    done = submit(scratch, "local[1]", log, "--chain", chain, "--binary", binary, "-o", out)
    assert done.returncode == 1 and len(lines(*out.glob("records/part-*"))) == 1, done.stdout + done.stderr[-4000:]
    assert not any(b"13900001111" in file.read_bytes() for file in out.rglob("*") if file.is_file())
    assert b"u13900001111" in lines(*scratch.glob("home/rejects/*"))[0]


def check_agreement(binary: str, scratch: Path) -> None:
    logs, chain = shutil.copytree(ROOT / "fixtures/shop/logs", scratch / "logs"), ROOT / "fixtures/shop/chain.toml"
    (logs / "awkward").write_bytes(b'{"a":"\xff"}\n{"a":\r1}\r\nbad\n[{},{"b":1}]')
    one = {kind: scratch / f"{kind}.json" for kind in ("output", "rejects", "summary", "report")}
    subprocess.run([binary, "run", logs, "--chain", chain, *(f"--{it}={one[it]}" for it in one)], check=False)

    done = submit(scratch, "local-cluster[2,1,1024]", logs, "--chain", chain, "--binary", binary, "-o", scratch / "out")
    assert (scratch / "out/records/_SUCCESS").exists(), done.stdout[-4000:] + done.stderr[-4000:]

    many = {kind: sorted(scratch.glob(f"out/{kind}/part-*")) for kind in ("records", "rejects", "summary", "report")}
    assert done.returncode == 1 and len(many["records"]) > 2
    assert lines(*many["records"]) == lines(one["output"])
    assert lines(*many["rejects"]) == [it.replace(b'"file":"', b'"file":"file:') for it in lines(one["rejects"])]
    summaries, reports = (
        [json.loads(it.read_bytes()) for it in (one[kind], *many[kind])] for kind in ("summary", "report")
    )
    for key in ("read", "written", "dropped", "rejected", "stages"):
        assert summaries[0][key] == summaries[1][key], key
    counts = [[(it["stage"], it["path"], it["count"]) for it in report["changes"]] for report in reports]
    assert counts[0] == counts[1] and reports[0]["records"] == reports[1]["records"]
    print(f"Spark agrees on {summaries[0]['read']} records in {len(many['records'])} parts")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for check in (check_agreement, check_masking):
            check(os.path.abspath(sys.argv[1]), Path(folder))
