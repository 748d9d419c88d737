#!/usr/bin/env bash
# Builds and runs a benchmark; docs/performance.md describes each, and --help after its name lists its options.
#   bench/run.sh [compare | photos | operations | scaling | profile | fusion] [OPTION...]
set -euo pipefail
source "$(dirname "$0")/../scripts/setup.sh"

benchmark=compare
if [[ ${1:--} != -* ]]; then benchmark=$1 && shift; fi
case $benchmark in
  compare | scaling) target=bench_worker program=bench_worker ;;
  operations) target=bench_operations program=bench_operations ;;
  photos) target=graphdepth_program program=graphdepth ;;
  profile | fusion) target=bench_$benchmark ;;
  *) echo "there is no benchmark '$benchmark'" >&2 && exit 2 ;;
esac

configure build
build build "$target"
[[ -v program ]] || exec "build/$target" "$@"
need_python bench
exec "$PYTHON" -m "bench.$benchmark" --worker "build/$program" "$@"
