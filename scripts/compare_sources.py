"""Times `import`, `job` and delivery beside their peers. Run it through bench.sh."""

import argparse
import json
import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import sensorsanalytics

import peers
import row_workloads
import workloads
from timing import BINARY, OUT, ROOT, Contestants, cached, check_agreement, medians, process

ROWS = 1_000_000
JOBS = ROOT / "benches" / "jobs"
IMPORTING = ["-O", str(OUT), "--timezone", "Asia/Shanghai"]

# A job yields its contestants, and how many rows each handles.
Job = Iterator[tuple[Contestants, int]]


def orders(shape: str, seed: int) -> Path:
    return cached(f"{shape}-{seed}.csv", row_workloads.orders(shape, ROWS, seed))


def beside_peers(ours: Callable[[], object], job: str, path: Path) -> Job:
    theirs = peers.queries(job, OUT, path, path)
    for query in theirs.values():
        check_agreement(ours, query)
    yield {"sareplay": ours} | theirs, ROWS


def csv(seed: int, shape: str = "orders") -> Job:
    path = orders(shape, seed)
    flags = ["-df", "uid", "-ef", "action", "-tf", "at", *IMPORTING]
    return beside_peers(process(BINARY, "import", "csv_event", "-f", path, *flags), "csv", path)


def nginx(seed: int) -> Job:
    path = cached(f"access-{seed}.log", row_workloads.hits(ROWS, seed))
    flags = ["-F", row_workloads.NGINX_FORMAT, "-df", "__request_param_uid", "-ed", "Hit", "-tf", "time_local"]
    flags += ["-fm", "%d/%b/%Y:%H:%M:%S %z", "-pl", "status,body_bytes_sent,__request_param_sku,http_user_agent"]
    return beside_peers(process(BINARY, "import", "nginx_event", "-f", path, *flags, *IMPORTING), "nginx", path)


def job(seed: int) -> Job:
    path = orders("orders", seed)
    return beside_peers(process(BINARY, "job", JOBS / "csv.json", f"-Dpath={path}", "-o", OUT), "job", path)


def script(seed: int) -> Job:
    yield {"sareplay": process(BINARY, "job", JOBS / "script.json", f"-Dpath={orders('cards', seed)}", "-o", OUT)}, ROWS


def mysql(seed: int) -> Job:
    port, password = os.environ["MYSQL_TCP_PORT"], "p@ss:w/rd"
    client = ["mariadb", "--no-defaults", "-h127.0.0.1", f"-P{port}", "-ureplay", f"-p{password}", "--skip-ssl"]
    client += ["--default-character-set=utf8mb4", "--local-infile", "--quick", "--batch", "shop", "-e"]
    load = f"""
        CREATE OR REPLACE TABLE orders (uid VARCHAR(20), action VARCHAR(20), at DATETIME, sku INT, product VARCHAR(40),
            price DECIMAL(8, 2), quantity INT, gift VARCHAR(5), city VARCHAR(20), note VARCHAR(99));
        LOAD DATA LOCAL INFILE '{orders("orders", seed)}' INTO TABLE orders CHARACTER SET utf8mb4
            FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"' IGNORE 1 LINES"""
    process(*client, load)()

    def dump() -> None:
        with OUT.open("wb") as out:
            subprocess.run([*client, "SELECT * FROM orders"], stdout=out, check=True)

    ours = process(BINARY, "job", JOBS / "mysql.json", f"-Dport={port}", f"-Dpassword={password}", "-o", OUT)
    yield {"sareplay": ours, "mariadb --quick": dump}, ROWS


def delivery(seed: int) -> Job:
    """The SDK's consumer is timed by itself on finished lines, and behind `track` as its users call it."""
    count = 100_000
    log = cached(f"sent-{seed}.jsonl", workloads.lines("events", count, seed))
    with log.open(encoding="utf-8") as file:
        lines = [line.rstrip() for line in file]
    url, records = os.environ["SINK_URL"], [json.loads(line) for line in lines]

    def send() -> None:
        consumer = sensorsanalytics.BatchConsumer(url, max_size=50)
        for line in lines:
            consumer.send(line)
        consumer.close()

    def track() -> None:
        client = sensorsanalytics.SensorsAnalytics(sensorsanalytics.BatchConsumer(url, max_size=50))
        for record in records:
            client.track(record["distinct_id"], record["event"], record["properties"])
        client.close()

    ours = process(BINARY, "run", log, "-o", url, "--now", "2025-01-02T00:00:00Z")
    yield {"sareplay": ours, "BatchConsumer alone": send, "with `track`": track}, count


ALL: dict[str, Callable[[int], Job]] = {
    "csv": csv,
    "multiline": lambda seed: csv(seed, "multiline"),
    "nginx": nginx,
    "job": job,
    "script": script,
    "mysql": mysql,
    "delivery": delivery,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=list(ALL), default=list(ALL))
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    print("| Job | sareplay | Rows a second | Peers | Lead |\n|---|--:|--:|---|--:|")
    for name in arguments.jobs:
        for contestants, rows in ALL[name](arguments.seed):
            seconds = medians(contestants, arguments.rounds)
            ours = seconds.pop("sareplay")
            theirs = ", ".join(f"{peer} {time:.2f}" for peer, time in seconds.items())
            lead = f"{min(seconds.values()) / ours:.2f}x" if seconds else ""
            print(f"| {name} | {ours:.2f} | {round(rows / ours, -4):,.0f} | {theirs} | {lead} |", flush=True)
    OUT.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
