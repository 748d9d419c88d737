#!/usr/bin/env bash
# keep REPORT COMMAND...        runs nvcc, and keeps what ptxas says of each kernel in REPORT
# check REPORT ARCHITECTURE...  fails if a kernel spills registers, or one of CMake's architectures has no kernels
set -euo pipefail
report=$2

if [[ $1 == keep ]]; then
  status=0
  "${@:3}" 2>"$report" || status=$?
  grep -vE '^ptxas info|bytes stack frame' "$report" >&2 || true
  exit "$status"
fi

for architecture in "${@:3}"; do
  [[ $architecture =~ ^([0-9]+[af]?)(-real)?$ ]] || continue
  kernels=$(grep -c "Compiling entry function .* for 'sm_${BASH_REMATCH[1]}'" "$report" || true)
  echo "sm_${BASH_REMATCH[1]}: $kernels kernels"
  ((kernels > 0))
done
grep -q ' 0 bytes spill stores' "$report"
if grep -B2 -E ' [1-9][0-9]* bytes spill' "$report"; then exit 1; fi
echo "no kernel spills a register"
