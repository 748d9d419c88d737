#!/usr/bin/env bash
# Checks and times the CUDA back end on a GPU, with no network. It needs nvcc, CMake, and a Python (PYTHON, or python3)
# with PyTorch and torchvision, whose wheels also give cuDNN and cuBLAS. With no GPU it rehearses.
#   scripts/gpu-check.sh [STAGE...]   of: build tests overfit sanitizer timings; all of them if none is named
#   scripts/gpu-check.sh pack         on a Debian machine, copies the header-only dependencies into build/carried, for
#                                     a GPU machine that lacks them
# GPU_CHECK_SECONDS is the time limit (520), and GPU_CHECK_PEERS which of "eager compiled" to time.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

folder=$PWD/build/gpu
carried=$PWD/build/carried
python=${PYTHON:-python3}
limit=${GPU_CHECK_SECONDS:-520}
read -ra peers <<<"${GPU_CHECK_PEERS:-eager compiled}"
export TORCHINDUCTOR_CACHE_DIR=$folder/inductor

if [[ $* == pack ]]; then
  card="not needed"
elif card=$(nvidia-smi --query-gpu=name,driver_version --format=csv,noheader --id=0 2>/dev/null); then
  cases=cuda_gpu_tests architecture=native rehearse=()
else
  cases=cuda_hosted_tests architecture=90-real rehearse=(--rehearse) card="none: a rehearsal on the hosted back end"
  # Recent cuDNN loads only beside a driver, and the toolkit's stub will do.
  mkdir -p "$folder/stub"
  ln -sf "$(dirname "$(realpath "$(command -v nvcc)")")/../lib64/stubs/libcuda.so" "$folder/stub/libcuda.so.1"
  export LD_LIBRARY_PATH=$folder/stub${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
fi

seconds_left() { echo $((limit > SECONDS ? limit - SECONDS : 1)); }
in_time() { timeout "$(seconds_left)" "$@"; }

stage_pack() {
  local packages=(libstb-dev nlohmann-json3-dev libcli11-dev doctest-dev)
  install_packages "${packages[@]}"
  mkdir -p "$carried"
  dpkg -L "${packages[@]}" | grep -E '^/usr/(include|(lib|share)/cmake)/.*\.' | xargs cp --parents -t "$carried"
}

stage_build() {
  local wheels
  wheels=$("$python" -c 'import nvidia; print(*nvidia.__path__, sep="\n")' | head -1)
  cmake -S . -B "$folder" --log-level=WARNING -DGRAPHDEPTH_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES="$architecture" \
    -DCUDNN_ROOT="$wheels/cudnn" -DCUBLAS_ROOT="$wheels/cu13" -DCMAKE_PREFIX_PATH="$carried/usr" \
    -DFETCHCONTENT_FULLY_DISCONNECTED=ON || {
    echo "If stb, nlohmann/json, CLI11 or doctest is missing, run '$0 pack' elsewhere and bring build/carried along."
    return 1
  }
  in_time cmake --build "$folder" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "$cases" gpu_worker
  ctest --test-dir "$folder" --output-on-failure --no-tests=error --tests-regex '^cuda_kernels$'
}

stage_tests() { in_time "$folder/tests/cuda/$cases"; }
stage_overfit() { in_time "$folder/tests/cuda/$cases" --no-skip --test-suite=overfit; }

# The three tools run side by side, and leave time for the timings. The last two are slow, so they watch only our
# kernels, on the small cases of the table.
stage_sanitizer() {
  local tool job jobs=() status=0 options
  for tool in memcheck racecheck synccheck; do
    options=(--kernel-name kns=graphdepth "$folder/tests/cuda/$cases" '--source-file=*/tests/backend/*')
    [[ $tool != memcheck ]] || options=(--report-api-errors no "$folder/tests/cuda/$cases")
    in_time timeout 180 compute-sanitizer --tool "$tool" --error-exitcode 1 "${options[@]}" --test-suite-exclude=large,slow &
    jobs+=($!)
  done
  for job in "${jobs[@]}"; do wait "$job" || status=1; done
  return "$status"
}

stage_timings() {
  "$python" -m bench.gpu --worker "$folder/tests/cuda/gpu_worker" --seconds "$(seconds_left)" "${rehearse[@]}" \
    --peers "${peers[@]}" >"$folder/timings.md"
}

(($#)) || set -- build tests overfit sanitizer timings
mkdir -p "$folder"
: >"$folder/timings.md"

# torch.compile takes minutes, so it fills its cache while the other stages run.
if (($# > 1)) && [[ " $* " == *" timings "* && ${peers[*]} == *compiled* ]]; then
  "$python" -m bench.gpu --precompile --seconds $((limit * 2 / 3)) "${rehearse[@]}" &
fi

rows=("| Check | Result | Target on an H100 |" "|---|---|---|" "| GPU | $card | |")
failed=0
for stage in "$@"; do
  echo "== $stage, after $SECONDS s"
  if [[ $stage == sanitizer && ${#rehearse[@]} != 0 ]]; then
    rows+=("| sanitizer | needs a GPU | |")
    continue
  fi
  [[ $stage != timings ]] || wait
  started=$SECONDS
  # Not in a condition, where bash would let the stage's commands fail unnoticed.
  set +e
  (set -e && "stage_$stage")
  status=$?
  set -e
  result=passed
  ((status == 0)) || result=FAILED failed=1
  rows+=("| $stage | $result, in $((SECONDS - started)) s | |")
  [[ $stage != build || $status == 0 ]] || break
done
printf '%s\n' "" "${rows[@]}" | cat - "$folder/timings.md" | tee "$folder/table.md"
((!failed))
