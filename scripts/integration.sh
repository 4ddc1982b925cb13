#!/usr/bin/env bash
# The tests that need real components. Whatever is missing is installed from Debian.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/services.sh

start_databases
cargo test --workspace --test cli -- --ignored

need chromium
python3 scripts/browser_test.py target/debug/sareplay
