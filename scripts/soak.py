"""Soaks `serve` and `--follow` with the official SDKs, reloads, rotations, a failing server and kill -9.

It needs SensorsAnalyticsSDK, and sa-sdk-node in NODE_PATH; services.sh installs both.
"""

import argparse
import base64
import gzip
import itertools
import json
import random
import signal
import socket
import statistics
import subprocess
import tempfile
import threading
import time
import urllib.request
from collections import Counter
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs

import sensorsanalytics

LOGGER = Path(__file__).resolve().parent.parent / "fixtures/clients/logger.js"
# The most that the second half of a run may add to the memory of the first.
MOST_GROWTH_MB = 10


class Upstream(ThreadingHTTPServer):
    """Stands for the Sensors Data server."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.serials: Counter[str] = Counter()
        self.lock = threading.Lock()
        self.down_until = 0.0

    def handle_error(self, *_: object) -> None:
        """A client that is killed breaks its connection."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Upstream

    def do_POST(self) -> None:
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])))
        is_up = time.monotonic() > self.server.down_until
        if is_up:
            records = json.loads(gzip.decompress(base64.b64decode(form[b"data_list"][0])))
            with self.server.lock:
                self.server.serials.update(record["properties"]["serial"] for record in records)
        self.send_response(200 if is_up else 503)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_: object) -> None:
        """Each request would get a line."""


class Service:
    def __init__(self, name: str, command: list[str | Path], port_flag: str, folder: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        flags = ["--chain", "chain.toml", "--checkpoint", f"{name}.state", "--accept-changes"]
        self.name, self.folder, self.command = name, folder, [*command, *flags, port_flag, str(self.port)]
        self.megabytes: list[float] = []
        self.start()

    def start(self) -> None:
        with (self.folder / f"{self.name}.log").open("a") as log:
            self.child = subprocess.Popen(self.command, cwd=self.folder, stderr=log)
        wait_for(lambda: self.metric("behind_bytes") is not None, f"{self.name} to start")

    def crash(self) -> None:
        self.child.kill()
        self.child.wait()
        self.start()

    def metric(self, name: str) -> float | None:
        if self.child.poll() is not None:
            raise SystemExit(f"{self.name} has ended:\n{(self.folder / f'{self.name}.log').read_text()[-2000:]}")
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{self.port}/metrics", timeout=5) as answer:
                lines = answer.read().decode().splitlines()
        except OSError:
            return None
        return next(float(line.split()[1]) for line in lines if line.startswith(f"sareplay_{name} "))

    def measure(self) -> None:
        self.megabytes.append(int(Path(f"/proc/{self.child.pid}/statm").read_text().split()[1]) * 4096 / 1e6)


def wait_for(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 90
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"gave up waiting for {what}")
        time.sleep(0.05)


def send(port: int, stop: threading.Event, acknowledged: set[str]) -> None:
    for batch in itertools.takewhile(lambda _: not stop.wait(0.02), itertools.count()):
        consumer = sensorsanalytics.BatchConsumer(f"http://127.0.0.1:{port}/sa", 50, request_timeout=5)
        client, serials = sensorsanalytics.SensorsAnalytics(consumer), [f"sent-{batch}-{n}" for n in range(20)]
        for n, serial in enumerate(serials):
            client.track(f"u{n}", "ViewProduct", {"serial": serial})
        try:
            consumer.flush()
        except (sensorsanalytics.SensorsAnalyticsNetworkException, OSError):
            continue
        acknowledged.update(serials)


def write_log(folder: Path, stop: threading.Event) -> None:
    for batch in itertools.takewhile(lambda _: not stop.wait(0.02), itertools.count()):
        consumer = sensorsanalytics.ConcurrentLoggingConsumer(str(folder / "python.log"))
        client = sensorsanalytics.SensorsAnalytics(consumer)
        for n in range(20):
            client.track(f"u{n}", "ViewProduct", {"serial": f"logged-{batch}-{n}"})
        client.close()


def write_chain(folder: Path, version: int) -> None:
    (folder / "chain.new").write_text(
        "[[stage]]\nuse = 'first_seen'\n" f"[[stage]]\nuse = 'set'\nfields.'properties.version' = {version}\n"
    )
    (folder / "chain.new").replace(folder / "chain.toml")


def make_trouble(folder: Path, services: list[Service], upstream: Upstream, seconds: int, seed: int) -> Counter[str]:
    """Crashes come only in the first third, so that the memory of one process is watched for the rest."""
    rng, started, troubles = random.Random(seed), time.monotonic(), Counter[str]()
    kinds = itertools.cycle(["reload", "rotation", "outage", "reload", "crash", "rotation"])
    while (elapsed := time.monotonic() - started) < seconds:
        time.sleep(rng.uniform(0.2, 1.8))
        kind, is_early = next(kinds), elapsed < seconds / 3
        if kind == "reload":
            write_chain(folder, troubles[kind] + 1)
            for service in services:
                service.child.send_signal(signal.SIGHUP)
        elif kind == "rotation":
            for log in [folder / "received.jsonl", *folder.glob("logs/python.log.????-??-??")]:
                if log.exists():
                    log.rename(f"{log}.{troubles[kind] + 1}")
        elif kind == "outage":
            upstream.down_until = time.monotonic() + rng.choice([0.1, 1, 4, 15])
        elif is_early:
            for service in services:
                service.crash()
        troubles[kind] += kind != "crash" or is_early
        for service in services if not is_early else []:
            service.measure()
    return troubles


def soak(binary: Path, folder: Path, seconds: int, seed: int) -> None:
    upstream, logs = Upstream(), folder / "logs"
    threading.Thread(target=upstream.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{upstream.server_port}/sa"
    logs.mkdir()
    write_chain(folder, 0)
    receiver = Service("serve", [binary, "serve", "-o", "received.jsonl", "-o", url], "--listen", folder)
    services = [receiver, Service("follow", [binary, "run", "logs", "--follow", "-o", url], "--metrics", folder)]
    stop, acknowledged = threading.Event(), set[str]()
    threads = [
        threading.Thread(target=send, args=(receiver.port, stop, acknowledged), daemon=True),
        threading.Thread(target=write_log, args=(logs, stop), daemon=True),
    ]
    try:
        with subprocess.Popen(["node", LOGGER, logs], stdin=subprocess.PIPE):
            for thread in threads:
                thread.start()
            troubles = make_trouble(folder, services, upstream, seconds, seed)
            stop.set()
            for thread in threads:
                thread.join()
        lines = (line for log in logs.iterdir() for line in log.read_text().splitlines())
        logged = {json.loads(line)["properties"]["serial"] for line in lines}
        assert acknowledged and {serial.split("-")[0] for serial in logged} == {"logged", "node"}
        wanted = acknowledged | logged
        wait_for(lambda: all(serial in upstream.serials for serial in wanted), "every record to arrive")
    finally:
        for service in services:
            service.child.terminate()
            service.child.wait()

    doubled = upstream.serials.total() - len(upstream.serials)
    print(f"{len(acknowledged):,} records got a 200 and {len(logged):,} were logged; all arrived, {doubled} twice")
    print(", ".join(f"{kind}: {count}" for kind, count in troubles.items()))
    # Only a request that was under way at a crash may be sent again.
    assert doubled <= troubles["crash"] * len(services) * 4 * 50
    for service in services:
        half = len(service.megabytes) // 2
        earlier, later = statistics.median(service.megabytes[:half]), statistics.median(service.megabytes[half:])
        print(f"{service.name}: {earlier:.1f} MB, then {later:.1f} MB")
        assert later - earlier < MOST_GROWTH_MB and service.child.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        soak(arguments.binary.resolve(), Path(folder), arguments.seconds, arguments.seed)


if __name__ == "__main__":
    main()
