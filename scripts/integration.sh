#!/usr/bin/env bash
# The tests that need real components. Whatever is missing is installed from Debian.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/services.sh
repository=$PWD

# A user's crate, outside the checkout. It shares our target folder, so that most of it is built already.
cargo build
target/debug/sareplay new "$scratch/cleaner" --sareplay "$repository"
(cd "$scratch/cleaner" && export CARGO_TARGET_DIR=$repository/target && cargo fmt --check && cargo test && cargo build)
export OWN_BINARY=$repository/target/debug/cleaner

start_databases
build_jars
install_sdks
cargo test --workspace --test cli -- --ignored

need chromium
python3 scripts/browser_test.py target/debug/sareplay
