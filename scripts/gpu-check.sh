#!/usr/bin/env bash
# Checks and times the CUDA back end on a GPU, with no network. The timings need a Python (PYTHON, or python3) with
# PyTorch and torchvision. With no GPU it rehearses.
#   scripts/gpu-check.sh [STAGE...]   of: tests models overfit sanitizer timings; all of them if none is named
#   scripts/gpu-check.sh pack         builds the programs into build/carried, for a GPU machine that cannot build them
# GPU_CHECK_SECONDS is the time limit (520), and GPU_CHECK_PEERS which of "eager compiled" to time.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

folder=$PWD/build/gpu
programs=$PWD/build/carried
python=${PYTHON:-python3}
limit=${GPU_CHECK_SECONDS:-520}
read -ra peers <<<"${GPU_CHECK_PEERS:-eager compiled}"
export TORCHINDUCTOR_CACHE_DIR=$folder/inductor

# build_programs ARCHITECTURES TARGET...: they need no libstdc++, and find their data from the working directory.
build_programs() {
  configure "$folder" -DGRAPHDEPTH_CUDA=ON -DGRAPHDEPTH_UNITY=ON -DGRAPHDEPTH_TEST_ROOT=. \
    -DCMAKE_CUDA_ARCHITECTURES="$1" -DCMAKE_EXE_LINKER_FLAGS="-static-libstdc++ -static-libgcc -s"
  build "$folder" "${@:2}" gpu_worker
  programs=$folder/tests/cuda
}

if [[ $* == pack ]]; then
  build_programs "${CUDAARCHS:-80;90}" cuda_gpu_tests
  install -Dt build/carried "$programs"/{cuda_gpu_tests,gpu_worker}
  exit
elif card=$(nvidia-smi --query-gpu=name,driver_version --format=csv,noheader --id=0 2>/dev/null); then
  cases=cuda_gpu_tests rehearse=()
  [[ -x $programs/$cases ]] || build_programs native "$cases"
  # Carried programs take cuDNN and cuBLAS from PyTorch's wheels, where there are any.
  wheels=$("$python" -c 'import glob, nvidia; print(*glob.glob(nvidia.__path__[0] + "/cu*/lib"), sep=":")' || true)
  export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$wheels
else
  cases=cuda_hosted_tests rehearse=(--rehearse) card="none: a rehearsal on the hosted back end"
  build_programs 90-real "$cases"
fi
SECONDS=0

in_time() { timeout $((limit > SECONDS ? limit - SECONDS : 1)) "$@"; }

stage_tests() { in_time "$programs/$cases" --test-suite-exclude=slow,plans${rehearse:+,large}; }
stage_models() { in_time "$programs/$cases" --test-suite=slow; }
stage_overfit() { in_time "$programs/$cases" --no-skip --test-suite=overfit; }

# The last two tools are slow, so they watch only our kernels, on the small cases of the table.
stage_sanitizer() {
  local tool job jobs=() status=0 options
  for tool in memcheck racecheck synccheck; do
    options=(--kernel-name kns=graphdepth "$programs/$cases" '--source-file=*/tests/backend/*')
    [[ $tool != memcheck ]] || options=(--report-api-errors no "$programs/$cases")
    in_time timeout $((limit / 2)) compute-sanitizer --tool "$tool" --error-exitcode 1 "${options[@]}" \
      --test-suite-exclude=large,slow &
    jobs+=($!)
  done
  for job in "${jobs[@]}"; do wait "$job" || status=1; done
  return "$status"
}

stage_timings() {
  "$python" -m bench.gpu --worker "$programs/gpu_worker" --seconds "$limit" --lock "$folder/lock" "${rehearse[@]}" \
    --peers "${peers[@]}" >"$folder/timings.md"
}

# Runs a stage, and adds its row to the table as soon as it ends.
report() {
  local result=passed
  "stage_$1" >"$folder/$1.log" 2>&1 || result=FAILED
  tail -n 40 "$folder/$1.log"
  echo "| $1 | $result, after $SECONDS s | |" | tee -a "$folder/table.md"
}

(($#)) || set -- tests models overfit sanitizer timings
mkdir -p "$folder"
: >"$folder/timings.md"
printf '%s\n' "| Check | Result | Target on an H100 |" "|---|---|---|" "| GPU | $card | |" >"$folder/table.md"

# The stages run side by side, since torch.compile takes minutes. The lock gives the timings an idle GPU.
exec {lock}>"$folder/lock"
flock "$lock"
for stage; do
  if [[ $stage == timings ]]; then
    (exec {lock}>&- && report "$stage") &
  elif [[ $stage == sanitizer && -v rehearse[0] ]]; then
    echo "| sanitizer | needs a GPU | |" >>"$folder/table.md"
  else
    report "$stage" &
  fi
done
exec {lock}>&-
wait
cat "$folder/timings.md" >>"$folder/table.md"
cat "$folder/table.md"
! grep -q FAILED "$folder/table.md"
