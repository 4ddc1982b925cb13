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


def main(binary: str, scratch: Path) -> None:
    logs, chain = shutil.copytree(ROOT / "fixtures/shop/logs", scratch / "logs"), ROOT / "fixtures/shop/chain.toml"
    (logs / "awkward").write_bytes(b'{"a":"\xff"}\n{"a":\r1}\r\nbad\n[{},{"b":1}]')
    one = {kind: scratch / f"{kind}.json" for kind in ("output", "rejects", "summary", "report")}
    subprocess.run([binary, "run", logs, "--chain", chain, *(f"--{it}={one[it]}" for it in one)], check=False)

    home = Path(pyspark.__file__).parent
    scala = next(home.glob("jars/scala-library-*")).name.split("-")[2].rsplit(".", 1)[0]
    settings = {"SPARK_HOME": str(home), "SPARK_SCALA_VERSION": scala, "SPARK_LOCAL_IP": "127.0.0.1"}
    submit: list[str | Path] = [home / "bin/spark-submit", "--master", "local-cluster[2,1,1024]"]
    submit += ["--conf", "spark.ui.enabled=false", "--conf", "spark.sql.files.maxPartitionBytes=40000"]
    submit += [ROOT / "scripts/spark_replay.py", logs, "--chain", chain, "--binary", binary, "-o", scratch / "out"]
    environment = os.environ | settings | {"PYSPARK_PYTHON": sys.executable}
    done = subprocess.run(submit, cwd=scratch, env=environment, capture_output=True, text=True, check=False)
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
        main(os.path.abspath(sys.argv[1]), Path(folder))
