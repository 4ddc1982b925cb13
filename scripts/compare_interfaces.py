"""Times each way in and out beside the fastest peer or a floor, with peak memory. Run it through bench.sh."""

import argparse
import os
import shlex
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import peers
import workloads
from timing import BINARY, CHAINS, OUT, WORK, Contestants, cached, events, medians, process, timed

CLASSIFY = CHAINS / "classify.toml"
PEAK = WORK / "peak"


def ours(*words: str | Path, binary: Path = BINARY, status: int = 0) -> Callable[[], object]:
    return process("/usr/bin/time", "-qo", PEAK, "-f", "%M", binary, *words, status=status)


def shell(script: str, *words: str | Path) -> Callable[[], object]:
    return process("bash", "-o", "pipefail", "-c", script.format(*(shlex.quote(str(word)) for word in words)))


def made(path: Path, script: str, log: Path) -> Path:
    if not path.exists():
        shell(script, log, path)()
    return path


def jobs(log: Path, records: int, seed: int, wanted: Callable[[str], bool]) -> Iterator[tuple[str, Contestants]]:
    def classify(source: Path, out: Path = OUT, status: int = 0) -> Callable[[], object]:
        return ours("run", source, "--chain", CLASSIFY, "-o", out, status=status)

    def beside_peers(source: Path, out: Path = OUT) -> Contestants:
        return {"sareplay": classify(source, out)} | peers.queries("classify", out, source, source)

    def beside_empty(run: Callable[[], object]) -> Contestants:
        return {"sareplay": run, "no chain": process(BINARY, "run", log, "-o", OUT)}

    def chain(path: Path, binary: Path = BINARY) -> Contestants:
        return beside_empty(ours("run", log, "--chain", path, "-o", OUT, binary=binary))

    def piped() -> Contestants:
        middle = "/usr/bin/time -qo {} -f %M {} run - --chain {}"
        run = shell(f"cat {{}} | {middle} | cat > {{}}", log, PEAK, BINARY, CLASSIFY, OUT)
        return {"sareplay": run, "three cats": shell("cat {} | cat | cat > {}", log, OUT)}

    def bad_lines() -> Contestants:
        damaged = made(
            log.with_suffix(".bad"), "awk 'NR % 10 {{ print; next }} {{ print substr($0, 1, 200) }}' {} > {}", log
        )
        return {
            "sareplay": classify(damaged, status=1),
            "the clean log": process(BINARY, "run", log, "--chain", CLASSIFY, "-o", OUT),
        }

    def check_plan() -> Contestants:
        plan = WORK / "plan.toml"
        check: list[str | Path] = ["check", log, "--now", "2025-01-02T00:00:00Z"]
        process(BINARY, "profile", log, "--save-plan", plan)()
        return {"sareplay": ours(*check, "--plan", plan), "check": process(BINARY, *check)}

    def wrapped(shape: str, *flags: str) -> Contestants:
        source = cached(f"{shape}-{seed}-{records}.jsonl", workloads.lines(shape, records, seed))
        return beside_empty(ours("run", source, *flags, "-o", OUT))

    def table_out(job: str, extension: str) -> Contestants:
        out = OUT.with_suffix(extension)

        def afresh(run: Callable[[], object]) -> Callable[[], object]:
            def timed_part() -> object:
                out.unlink(missing_ok=True)
                return run()

            return timed_part

        contestants = {"sareplay": ours("run", log, "-o", out)} | peers.queries(job, out, log, log)
        return {name: afresh(run) for name, run in contestants.items()}

    def parquet_in(is_ours: bool) -> Contestants:
        source = log.with_suffix(".parquet" if is_ours else ".duckdb.parquet")
        if not source.exists():
            (ours("run", log, "-o", source) if is_ours else peers.queries("parquet", source, log, log)["DuckDB"])()
        return {"sareplay": ours("import", "exported", "-f", source, "-O", OUT)} | peers.queries("rows", OUT, source, log)

    def archive(extension: str, pack: str, unpack: str) -> Contestants:
        source = made(log.with_suffix(extension), pack, log)
        return {"sareplay": ours("run", source, "-o", OUT), unpack: shell(f"{unpack} {{}} > {{}}", source, OUT)}

    cents = cached("cents.toml", ["[[stage]]\nuse = 'cents'\n"])
    table: dict[str, Callable[[], Contestants]] = {
        "file": lambda: beside_peers(log),
        "gzip-in": lambda: beside_peers(made(log.with_suffix(".gz"), "gzip -c {} > {}", log)),
        "8-gzip-files": lambda: beside_peers(
            made(log.with_suffix(".8"), "mkdir {1}; split -n l/8 {0} {1}/; gzip {1}/*", log) / "*"
        ),
        "zstd-in": lambda: beside_peers(made(log.with_suffix(".zst"), "zstd -q {} -o {}", log)),
        "gzip-out": lambda: beside_peers(log, OUT.with_suffix(".gz")),
        "zstd-out": lambda: beside_peers(log, OUT.with_suffix(".zst")),
        "10000-files": lambda: beside_peers(
            made(log.with_suffix(".d"), "mkdir {1}; split -a4 -n l/10000 {0} {1}/", log) / "*"
        ),
        "tar.gz": lambda: archive(".tar.gz", "tar czf {1} {0}", "tar xzOf"),
        "zip": lambda: archive(".zip", "python3 -m zipfile -c {1} {0}", "unzip -p"),
        "xz": lambda: archive(".xz", "xz -1 -c {} > {}", "xz -dc"),
        "lz4": lambda: archive(".lz4", "lz4 -q {} {}", "lz4 -dc"),
        "docker": lambda: wrapped("docker"),
        "cri": lambda: wrapped("cri"),
        "filebeat": lambda: wrapped("filebeat", "--unwrap", "message"),
        "log4j": lambda: wrapped("log4j", "--strip-prefix"),
        "parquet-out": lambda: table_out("parquet", ".parquet"),
        "csv-out": lambda: table_out("table", ".csv"),
        "parquet-in": lambda: parquet_in(is_ours=True),
        "duckdb-parquet-in": lambda: parquet_in(is_ours=False),
        "pipes": piped,
        "bad-lines": bad_lines,
        "ten-stages": lambda: chain(CHAINS / "ten.toml"),
        "where": lambda: beside_empty(ours("run", log, "--where", "properties.price < 5", "-o", OUT)),
        "user": lambda: beside_empty(ours("run", log, "--user", "91b7584a2265b1f5", "-o", OUT)),
        "six-files": lambda: beside_empty(ours("run", log, "-o", OUT / "{event}")),
        "nine-files": lambda: beside_empty(ours("run", log, "-o", OUT / "{properties.$os}-{properties.$screen_width}")),
        "own-struct": lambda: chain(cents, BINARY.parent / "examples" / "decoding"),
        "check": lambda: beside_empty(ours("check", log, "--now", "2025-01-02T00:00:00Z")),
        "check-plan": check_plan,
        "diff-chains": lambda: beside_empty(
            ours("diff", log, "--old", CLASSIFY, "--new", CHAINS / "rewrite.toml", status=1)
        ),
    }
    return ((name, make()) for name, make in table.items() if wanted(name))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", help="the names in the first column [default: all]")
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=1, help="0 times each contestant just once")
    parser.add_argument("--seed", type=int, default=2)
    arguments = parser.parse_args()

    log = events(arguments.records, arguments.seed)
    print("| Job | Seconds | MB | Beside | Its seconds | Lead |\n|---|--:|--:|---|--:|--:|")
    for name, contestants in jobs(log, arguments.records, arguments.seed, lambda name: name in (arguments.jobs or [name])):
        os.sync()
        seconds = (
            medians(contestants, arguments.rounds)
            if arguments.rounds
            else {it: timed(run) for it, run in contestants.items()}
        )
        own, (other, rival) = (
            seconds.pop("sareplay"),
            min((time, it) for it, time in seconds.items() if it != "sareplay"),
        )
        print(
            f"| {name} | {own:.3f} | {int(PEAK.read_text()) / 1000:.0f} | {rival} | {other:.3f} | {other / own:.2f}x |",
            flush=True,
        )
    subprocess.run(["rm", "-rf", OUT, *WORK.glob("out.*")], check=True)


if __name__ == "__main__":
    main()
