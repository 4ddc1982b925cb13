"""Times `load`, `serve`, `--follow` and `--checkpoint`. Run it through bench.sh."""

import argparse
import base64
import gzip
import json
import os
import random
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

import workloads
from timing import BINARY, CHAINS, OUT, WORK, cached, medians, process, timed

CHAIN: list[str | Path] = ["--chain", CHAINS / "classify.toml"]


@contextmanager
def running(*arguments: str | Path) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen([BINARY, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as child:
        try:
            yield child
        finally:
            child.terminate()


def form_of_batch(seed: int) -> str:
    batch = "[" + ",".join(line.strip() for line in workloads.lines("events", 50, seed)) + "]"
    return urlencode({"gzip": 1, "data_list": base64.b64encode(gzip.compress(batch.encode()))})


def load(seed: int) -> str:
    url, summary = os.environ["SINK_URL"] + "?project=default", WORK / "load.json"
    log = cached(f"events-{seed}.jsonl", workloads.lines("events", 1_000_000, seed))

    def reached(rate: int) -> float:
        process(BINARY, "load", log, "-o", url, "--rate", str(rate), "--duration", "10s", "--summary", summary)()
        return float(json.loads(summary.read_text())["records_per_second"])

    script = cached(f"post-{seed}.lua", [f'wrk.method = "POST"\nwrk.body = "{form_of_batch(seed)}"\n'])
    wrk: list[str | Path] = ["wrk", "-t1", "-c16", "-d10s", "-s", script, url]
    ceiling = float(subprocess.check_output(wrk, text=True).split("Requests/sec:")[1].split()[0]) * 50
    most = reached(100_000_000)
    held = ", ".join(f"{rate:,} to {reached(rate) / rate - 1:+.2%}" for rate in (1_000, 100_000, int(most * 0.8)))
    return f"{most:,.0f} records/s, where wrk posts one batch at {ceiling:,.0f}; it holds {held}"


def receive(seed: int, requests: int = 20_000) -> str:
    body, received, seconds = cached(f"form-{seed}", [form_of_batch(seed)]), WORK / "received.jsonl", []
    for _ in range(3):
        received.unlink(missing_ok=True)
        with running("serve", "--listen", "0", "-o", received, *CHAIN) as server:
            assert server.stderr
            url = server.stderr.readline().split()[-1]
            seconds.append(timed(process("ab", "-k", "-c", "16", "-n", str(requests), "-p", body, url)))
        with received.open("rb") as lines:
            if sum(1 for _ in lines) != requests * 50:
                raise SystemExit("not every record was received")
    received.unlink()
    return f"{requests * 50 / statistics.median(seconds):,.0f} records/s"


def follow(seed: int) -> str:
    folder, delays, rng = WORK / "followed", [], random.Random(seed)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    with running("run", folder, "--follow") as child, (folder / "log").open("a") as log:
        assert child.stdout
        for line in workloads.lines("events", 200, seed):
            time.sleep(rng.random() / 20)
            print(line, end="", file=log, flush=True)
            delays.append(timed(child.stdout.readline) * 1000)
        before = cpu_seconds(child.pid)
        time.sleep(10)
        idle = (cpu_seconds(child.pid) - before) / 10
    return f"median {statistics.median(delays):.0f} ms, worst {max(delays):.0f} ms; idle, {idle:.1%} of a core"


def cpu_seconds(pid: int) -> float:
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def checkpoint(seed: int) -> str:
    log = cached(f"events-{seed}.jsonl", workloads.lines("events", 1_000_000, seed))
    state = WORK / "checkpoint"

    def run(*flags: str | Path) -> None:
        state.unlink(missing_ok=True)
        process(BINARY, "run", log, "-o", OUT, *CHAIN, *flags)()
        with OUT.open("rb") as written:
            os.fdatasync(written.fileno())

    kept, plain = medians({"kept": lambda: run("--checkpoint", state), "plain": run}, 3).values()
    return f"{kept:.2f} s against {plain:.2f} s, {kept / plain - 1:+.0%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    seed = parser.parse_args().seed
    print("| Job | Result |\n|---|---|")
    for job in (load, receive, follow, checkpoint):
        print(f"| {job.__name__} | {job(seed)} |", flush=True)
    OUT.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
