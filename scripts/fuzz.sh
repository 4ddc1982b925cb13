#!/usr/bin/env bash
# Fuzzes each parser with libFuzzer. What it learns stays in fuzz/corpus, and a failing input in fuzz/artifacts.
# usage: fuzz.sh [SECONDS [TARGET...]]
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <(basename -s .rs fuzz/fuzz_targets/*.rs)

# Stable Rust can count coverage. Naming the host keeps that out of build scripts.
host=$(rustc --print host-tuple)
flags=-Cpasses=sancov-module
for option in level=4 inline-8bit-counters pc-table trace-compares; do
  flags+=" -Cllvm-args=-sanitizer-coverage-$option"
done
RUSTFLAGS=$flags cargo build --manifest-path fuzz/Cargo.toml --release --locked --target "$host" --target-dir target/fuzz

for target in "${targets[@]}"; do
  corpus=fuzz/corpus/$target
  mkdir -p "$corpus" fuzz/artifacts
  cp fuzz/seeds/"$target"/* "$corpus"
  echo "fuzzing $target"
  "target/fuzz/$host/release/$target" "$corpus" -max_total_time="$seconds" -max_len=2048 -timeout=20 -seed=1 \
    -artifact_prefix="fuzz/artifacts/$target-" -verbosity=0
done
