#!/usr/bin/env bash
# Builds sareplay, installs its peers under target/bench, and prints a side-by-side table.
# usage: bench.sh replays|sources|stages|live|interfaces|commands|growth|spark [--help]
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/services.sh

suite=${1:?name a suite: replays, sources, stages, live, interfaces, commands, growth or spark}
cargo build --release --locked --bins --examples
python=$(python_with target/bench/venv chdb duckdb SensorsAnalyticsSDK)
case $suite in
  sources) start_databases; start_sink ;;
  stages) build_jars ;;
  interfaces | growth) need time zstd lz4 unzip xz-utils ;;
  live) need apache2-utils wrk; start_sink ;;
  spark) python=$(python_with "$PWD/target/spark" pyspark) ;;
esac
no_proxy=127.0.0.1 "$python" "scripts/compare_$suite.py" "${@:2}"
