#!/usr/bin/env bash
# The tests that need real components. Whatever is missing is installed from Debian,
# or by micromamba from conda-forge.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/services.sh
repository=$PWD

# A user's crate, outside the checkout. It shares our target folder, so that its dependencies are built already.
cargo build
target/debug/sareplay new "$scratch/cleaner" --sareplay "$repository"
(cd "$scratch/cleaner" && export CARGO_TARGET_DIR=$repository/target && cargo fmt --check && cargo test && cargo build)
export OWN_BINARY=$repository/target/debug/cleaner
(cd "$scratch/cleaner" && sed -i 's/^# features/features/' Cargo.toml && cargo tree --prefix none | grep '^rquickjs ')

start_databases
start_pooler
start_stock_mysql
need strace
build_jars
install_sdks
cargo test --workspace --test cli -- --ignored
no_proxy=127.0.0.1 "$SDK_PYTHON" scripts/soak.py target/debug/sareplay --seconds 30

spark=$(python_with "$PWD/target/spark" pyspark)
"$spark" scripts/spark_test.py target/debug/sareplay

# Each way to install runs the main job away from the checkout. The first takes what is committed.
cargo install --locked --debug --git "file://$repository" --root "$scratch/installed" --target-dir target sareplay
scripts/release.sh "$scratch/dist" dev
tar -xzf "$scratch"/dist/*.tar.gz -C "$scratch/installed" --strip-components 1 --one-top-level=unpacked
python_with "$scratch/installed/venv" --no-index "$scratch"/dist/*.whl
cp -R fixtures/shop "$scratch/installed"
target/debug/sareplay run fixtures/shop/logs --chain fixtures/shop/chain.toml -o "$scratch/expected.jsonl"
for binary in bin/sareplay unpacked/sareplay venv/bin/sareplay; do
  (cd "$scratch/installed" && "./$binary" run shop/logs --chain shop/chain.toml --diff -o out.jsonl && cmp out.jsonl ../expected.jsonl && rm out.jsonl)
done
bash -n "$scratch/installed/unpacked/complete/sareplay.bash"
grep -q '^\.TH' "$scratch/installed/unpacked/sareplay.1"
cargo package --workspace --locked --allow-dirty --no-verify

duckdb=$(python_with "$PWD/target/duckdb" duckdb pyarrow openpyxl)
"$duckdb" scripts/expressions_test.py target/debug/sareplay
"$duckdb" scripts/tables_test.py target/debug/sareplay

need valgrind
python3 scripts/count_instructions.py

need chromium
browser=$(python_with "$PWD/target/browser" playwright cmarkgfm)
"$browser" scripts/browser_test.py target/debug/sareplay
