"""Checks that a local cluster of two executors gives what one process does: spark_test.py BINARY."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import pyspark

ROOT = Path(__file__).resolve().parent.parent
CHAIN = ROOT / "fixtures/shop/chain.toml"
NOW = "--now=2025-01-03"


class Cluster:
    """Spark, which sees the folder `scratch` either as files or as a file system of Hadoop's."""

    def __init__(self, binary: str, scratch: Path, as_files: bool) -> None:
        self.binary, self.scratch, self.as_files = binary, scratch, as_files
        self.root = str(scratch) if as_files else "viewfs://test/scratch"

    def submit(self, master: str, source: str, output: str, *flags: str | Path) -> int:
        home = Path(pyspark.__file__).parent
        scala = next(home.glob("jars/scala-library-*")).name.split("-")[2].rsplit(".", 1)[0]
        env = os.environ | {"SPARK_HOME": str(home), "SPARK_SCALA_VERSION": scala, "SPARK_LOCAL_IP": "127.0.0.1"}
        env |= {"PYSPARK_PYTHON": sys.executable, "SAREPLAY_HOME": str(self.scratch / "home"), "MASK_KEY": "example"}
        command: list[str | Path] = [home / "bin/spark-submit", "--master", master]
        mount = f"hadoop.fs.viewfs.mounttable.test.link./scratch={self.scratch.as_uri()}"
        for setting in ("log.level=WARN", "ui.enabled=false", "sql.files.maxPartitionBytes=40000", mount):
            command += ["--conf", f"spark.{setting}"]
        command += [ROOT / "scripts/spark_replay.py", f"{self.root}/{source}", "-o", f"{self.root}/{output}"]
        command += ["--binary", self.binary, "--shards=5", NOW, *flags]
        done = subprocess.run(command, cwd=self.scratch, env=env, capture_output=True, text=True, check=False)
        assert (self.scratch / output / "report").exists(), done.stdout[-4000:] + done.stderr[-4000:]
        return done.returncode

    def alone(self, *arguments: str | Path) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run([self.binary, *arguments], cwd=self.scratch, capture_output=True, check=False)

    def parts(self, folder: str) -> list[Path]:
        return sorted(self.scratch.glob(f"{folder}/part-*"))

    def joined(self, folder: str) -> bytes:
        return b"".join(part.read_bytes() for part in self.parts(folder))

    def load(self, name: str) -> Any:
        return json.loads((self.scratch / name).read_bytes())


def check_run(cluster: Cluster) -> None:
    flags = [f"--{kind}={kind}.json" for kind in ("output", "rejects", "summary", "report")]
    cluster.alone("run", cluster.scratch / "logs", "--chain", CHAIN, NOW, *flags)
    assert cluster.submit("local-cluster[2,1,1024]", "logs", "run", "--chain", CHAIN) == 1
    assert len(cluster.parts("run/records")) > 2 and (cluster.scratch / "run/records/_SUCCESS").exists()
    assert cluster.joined("run/records") == (cluster.scratch / "output.json").read_bytes()
    rejects = cluster.joined("run/rejects").replace(cluster.root.encode(), bytes(cluster.scratch))
    assert rejects == (cluster.scratch / "rejects.json").read_bytes(), rejects
    for key in ("read", "written", "dropped", "rejected", "stages"):
        assert cluster.load("summary.json")[key] == json.loads(cluster.joined("run/summary"))[key], key
    reports = cluster.load("report.json"), json.loads(cluster.joined("run/report"))
    counts = [[(it["stage"], it["path"], it["count"]) for it in report["changes"]] for report in reports]
    assert counts[0] == counts[1] and reports[0]["records"] == reports[1]["records"]


def check_parquet(cluster: Cluster) -> None:
    assert cluster.submit("local[2]", "logs/service*", "table", "--format=parquet", "--", "--event=ViewProduct") == 0
    parts = cluster.parts("table/records")
    back = b"".join(cluster.alone("import", "exported", "-f", part, "-O", "-").stdout for part in parts)
    (cluster.scratch / "back").write_bytes(back)
    cluster.alone("run", "logs/service*", "--event=ViewProduct", "-o", "meant")
    assert len(parts) > 2 and back and cluster.alone("diff", "meant", "back").returncode == 0


def check_profile(cluster: Cluster) -> None:
    cluster.alone("profile", "logs", "--report=profile.json")
    assert cluster.submit("local[2]", "logs", "profile", "--command=profile") == 1
    one, many = (
        [(event["event"], event["count"], it["path"], it["types"]) for event in events for it in event["fields"]]
        for events in (cluster.load("profile.json")["events"], json.loads(cluster.joined("profile/report"))["events"])
    )
    assert one and one == many


def check_findings(cluster: Cluster) -> None:
    (cluster.scratch / "limits.toml").write_text("string_bytes = 5\n")
    cluster.alone("check", "logs/service*", NOW, "--limits=limits.toml", "--report=check.json")
    flags = ("--command=check", "--ship=limits.toml", "--", "--limits=limits.toml")
    assert cluster.submit("local[2]", "logs/service*", "check", *flags) == 1
    one, many = (
        [(it["code"], it["path"], it["count"]) for it in report["findings"]]
        for report in (cluster.load("check.json"), json.loads(cluster.joined("check/report")))
    )
    assert one and one == many


def check_masking(cluster: Cluster) -> None:
    """Rejects are not masked, so they stay out of the output."""
    (cluster.scratch / "ids").write_text('{"distinct_id":"13900001111"}\n{"distinct_id":u13900001111}\n')
    assert cluster.submit("local[1]", "ids", "masked", "--chain", ROOT / "benches/stages/mask_ids.toml") == 1
    assert cluster.joined("masked/records").count(b"\n") == 1
    assert not any(b"13900001111" in it.read_bytes() for it in cluster.scratch.glob("masked/**/*") if it.is_file())
    assert b"u13900001111" in next(cluster.scratch.glob("home/rejects/*")).read_bytes()


if __name__ == "__main__":
    for as_files in (True, False):
        with tempfile.TemporaryDirectory() as folder:
            logs = shutil.copytree(ROOT / "fixtures/shop/logs", Path(folder, "logs"))
            (logs / "awkward").write_bytes(b'{"a":"\xff"}\n{"a":\r1}\r\nbad\n[{},{"b":1}]')
            for check in (check_run, check_parquet, check_profile, check_findings, check_masking):
                check(Cluster(os.path.abspath(sys.argv[1]), Path(folder), as_files))
                print(f"Spark: {check.__name__} passed", "on files" if as_files else "on Hadoop's file system")
