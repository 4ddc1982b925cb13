#!/usr/bin/env bash
# Checks what this machine can of other platforms. Their standard libraries come from conda-forge.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/services.sh

# The parser's tests, with the wider instruction sets taken away one by one.
flags=
for set in avx512 avx2 sse4_2; do
  flags+=" --cfg disable_dispatch_$set"
  RUSTFLAGS=$flags cargo test --quiet --locked -p sareplay-parser --target-dir target/narrow
done

others=(x86_64-pc-windows-msvc aarch64-apple-darwin)
rust=$(conda_with "$PWD/target/platforms" rust "${others[@]/#/rust-std-}")

# A check links nothing, so C libraries need not be compiled. Their build scripts only want to find an archive.
cat >"$scratch/ar" <<'SCRIPT'
#!/bin/sh
for word; do case $word in *.a | *.lib) touch "${word#-out:}" ;; esac; done
SCRIPT
# conda-forge's Rust may be a few releases behind ours, so it is lent what has become stable since.
cat >"$scratch/rustc" <<'SCRIPT'
#!/bin/sh
RUSTC_BOOTSTRAP=1 exec "$@" '-Zcrate-attr=feature(path_is_empty)' -Astable-features -Aunused-features -Dwarnings
SCRIPT
chmod +x "$scratch/ar" "$scratch/rustc"
for target in "${others[@]}"; do
  PATH=$rust:$PATH RUSTC_WORKSPACE_WRAPPER=$scratch/rustc TARGET_CC=true TARGET_AR=$scratch/ar \
    cargo check --locked --ignore-rust-version --all-features --target "$target" --target-dir target/cross
done
