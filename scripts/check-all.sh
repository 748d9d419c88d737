#!/usr/bin/env bash
# CI, and the checks that are too slow or too large for it. Arguments choose among the checks at the end of this file.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

check_ci() {
  .ci/run
}

check_compile_time() {
  scripts/check-footprint.sh --time
}

check_hosts() {
  scripts/check-hosts.sh
}

check_fuzz() {
  scripts/fuzz.sh
}

check_interop() {
  local encoder files=()
  for encoder in resnet18 resnet34 resnet50 dinov2-small; do files+=("$(scripts/fetch-encoder.sh "$encoder")"); done
  configure build
  build build interop
  need_python oracle
  "$PYTHON" -m oracle.check_interop build/interop "${files[@]}"
}

# run_emulated FOLDER EMULATOR...: the tests that reach the kernels.
run_emulated() {
  local program
  build "$1" backend_tests oracle_tests
  for program in backend_tests oracle_tests; do "${@:2}" "$1/tests/$program" --test-suite-exclude=slow; done
}

# Debian 12 has no GCC 16 for Arm, so this takes conda-forge's, and needs micromamba. The tests link no host library.
check_arm() {
  local tools=$PWD/build/aarch64-tools packages
  install_packages qemu-user
  [[ -d $tools ]] || micromamba create --quiet --yes --prefix "$tools" --channel conda-forge 'gxx_impl_linux-aarch64=16'
  packages=/usr/lib/$(uname -m)-linux-gnu/cmake
  configure build/aarch64 -DGRAPHDEPTH_WERROR=ON -DGRAPHDEPTH_UNITY=ON -DCMAKE_SYSTEM_NAME=Linux \
    -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_CXX_COMPILER="$tools/bin/aarch64-conda-linux-gnu-g++" \
    -DCMAKE_CXX_FLAGS="-idirafter /usr/include -Wno-psabi" -DCMAKE_EXE_LINKER_FLAGS=-static \
    -Dtomlplusplus_DIR="$packages/tomlplusplus" -Dyaml-cpp_DIR="$packages/yaml-cpp"
  run_emulated build/aarch64 qemu-aarch64
}

check_no_avx() {
  install_packages qemu-user
  configure build
  run_emulated build qemu-x86_64 -cpu Nehalem
}

check_current_clang() {
  install_packages clang-22
  configure build/current-clang -DGRAPHDEPTH_WERROR=ON -DGRAPHDEPTH_UNITY=ON -DCMAKE_CXX_COMPILER=clang++-22
  build build/current-clang
  ctest --test-dir build/current-clang --output-on-failure --parallel "$(nproc)"
}

check_planted_faults() {
  if has_cuda; then scripts/check-planted-faults.sh; else echo "skipped: there is no nvcc"; fi
}

check_aerial() {
  configure build
  build build graphdepth_program aerial_scenes
  scripts/check-aerial.sh
}

check_objects() {
  configure build
  build build graphdepth_program
  scripts/check-objects.sh
}

check_mpi_speed() {
  install_packages libopenmpi-dev openmpi-bin
  configure build -DGRAPHDEPTH_MPI=ON
  build build graphdepth_mpi_program aerial_scenes
  scripts/check-mpi-speed.sh
}

(($#)) || set -- ci compile_time aerial objects mpi_speed interop arm no_avx current_clang planted_faults hosts fuzz
for check in "$@"; do
  echo "== $check"
  "check_$check"
done
echo "== all passed"
