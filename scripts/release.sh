#!/usr/bin/env bash
# Builds the archive for this machine, and prints its path.
# usage: release.sh [FOLDER [PROFILE]]
set -euo pipefail
folder=$(realpath -m "${1:-$(dirname "$0")/../target/dist}")
profile=${2:-release}
cd "$(dirname "$0")/.."

cargo build --locked --profile "$profile"
binary=${CARGO_TARGET_DIR:-target}/${profile/#dev/debug}/sareplay
name=$("$binary" --version | tr ' ' -)-$(rustc --print host-tuple)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

mkdir -p "$folder" "$stage/$name/complete"
cp -R "$binary" README.md CHANGELOG.md LICENSE-* docs "$stage/$name"
strip "$stage/$name/sareplay"
for made in man:sareplay.1 bash:complete/sareplay.bash zsh:complete/_sareplay fish:complete/sareplay.fish; do
  "$binary" generate "${made%%:*}" >"$stage/$name/${made#*:}"
done
tar -czf "$folder/$name.tar.gz" -C "$stage" "$name"
echo "$folder/$name.tar.gz"
