#!/usr/bin/env bash
# Builds the archive and the wheel for this machine.
# usage: release.sh [FOLDER [PROFILE]]
set -euo pipefail
folder=$(realpath -m "${1:-$(dirname "$0")/../target/dist}")
profile=${2:-release}
cd "$(dirname "$0")/.."
source scripts/services.sh

python=$(python_with "$PWD/target/maturin" maturin)
PATH=$(dirname "$python"):$PATH maturin build --profile "$profile" --strip --out "$folder"

# The archive has the very binary that the wheel has.
binary=${CARGO_TARGET_DIR:-target}/${profile/#dev/debug}/sareplay
name=$("$binary" --version | tr ' ' -)-$(rustc --print host-tuple)
mkdir -p "$scratch/$name/complete"
cp -R "$binary" README.md CHANGELOG.md LICENSE-* NOTICE docs scripts/spark_replay.py "$scratch/$name"
for made in man:sareplay.1 bash:complete/sareplay.bash zsh:complete/_sareplay fish:complete/sareplay.fish; do
  "$binary" generate "${made%%:*}" >"$scratch/$name/${made#*:}"
done
tar -czf "$folder/$name.tar.gz" -C "$scratch" "$name"
ls "$folder"/sareplay-*
