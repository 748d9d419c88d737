#!/usr/bin/env bash
# Builds examples/minimal.cpp with one plain line and checks its size. With --time it checks the compile time as well,
# which needs a quiet machine.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

most_bytes=1000000
most_seconds=20

program=$(mktemp)
trap 'rm -f "$program"' EXIT
started=$(date +%s%3N)
g++ -std=c++20 -O2 -Iinclude examples/minimal.cpp -o "$program"
milliseconds=$(($(date +%s%3N) - started))
strip "$program"
bytes=$(stat -c %s "$program")

echo "examples/minimal.cpp: $bytes bytes stripped (limit $most_bytes), $milliseconds ms to compile (limit $most_seconds s)"
((bytes <= most_bytes))
[[ ${1:-} != --time ]] || ((milliseconds <= most_seconds * 1000))
