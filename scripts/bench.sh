#!/usr/bin/env bash
# Builds sareplay, installs its peers under target/bench, and prints the side-by-side table.
# Arguments go to compare.py: try --help.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo build --release --locked
peers=target/bench/venv
if [ ! -e "$peers/ready" ]; then
  python3 -m venv "$peers"
  "$peers/bin/pip" install --quiet chdb duckdb
  touch "$peers/ready"
fi
"$peers/bin/python" scripts/compare.py "$@"
