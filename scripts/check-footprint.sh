#!/usr/bin/env bash
# Builds examples/minimal.cpp with one plain line, and checks its size, its libraries and its memory. With --time it
# checks the compile times as well, which needs a quiet machine.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
install_packages time
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# measure FORMAT COMMAND...: prints one of GNU time's figures for the command.
measure() {
  /usr/bin/time --output "$work/figure" --format "$1" "${@:2}" >/dev/null
  cat "$work/figure"
}

seconds=$(measure %e g++ -std=c++23 -O2 -Iinclude examples/minimal.cpp -o "$work/minimal")
strip "$work/minimal"
expect "Bytes, stripped" "$(stat -c %s "$work/minimal")" '<=' 1000000
others=$(objdump -p "$work/minimal" | grep NEEDED | grep -cvE ' (libc|libm|libstdc\+\+|libgcc_s|ld-linux[^.]*)\.so' || true)
expect "Libraries beside the C and C++ runtimes" "$others" '<=' 0
expect "Peak kB of a prediction" "$(measure %M "$work/minimal" weights/depth.safetensors assets/motorcycle.jpg)" '<=' 146484

if [[ ${1:-} == --time ]]; then
  expect "Seconds to compile" "$seconds" '<=' 20
  seconds=$(measure %e g++ -std=c++23 -O2 -Iinclude -c tests/host/uses_predictor.cpp -o "$work/user.o")
  expect "Seconds to compile a file that uses a predictor" "$seconds" '<=' 4
fi
((misses == 0))
