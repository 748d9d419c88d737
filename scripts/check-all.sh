#!/usr/bin/env bash
# CI, and the checks that are too slow or too large for it. Arguments choose among the checks at the end of this file.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

check_ci() {
  .ci/run
}

check_sanitizers() {
  install_packages clang-22 libclang-rt-22-dev llvm-22 ffmpeg
  configure build/sanitizers -DGRAPHDEPTH_WERROR=ON -DGRAPHDEPTH_UNITY=ON -DCMAKE_CXX_COMPILER=clang++-22 -DGRAPHDEPTH_SANITIZE=address,undefined
  build build/sanitizers
  ctest --test-dir build/sanitizers --output-on-failure --parallel "$(nproc)"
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

# Format version 1's shipped weights, which are too large to keep in the tree, give what its own program printed.
check_old_weights() {
  local precision
  configure build
  build build graphdepth_program
  git show 588ddad:weights/indoor.safetensors >build/indoor.safetensors
  for precision in "" float32; do
    build/graphdepth predict assets/motorcycle.jpg --weights build/indoor.safetensors --device cpu --out build/old --json \
      ${precision:+--precision "$precision"} | grep -E '"centre_depth":4\.14[12][0-9]*,"centre_uncertainty":0\.49[23]'
  done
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

# conda_prefix NAME MICROMAMBA_ARGUMENT...: installs packages of conda-forge in build/NAME, once.
conda_prefix() {
  [[ -d build/$1 ]] || micromamba create --quiet --yes --prefix "$PWD/build/$1" --channel conda-forge "${@:2}"
}

# Debian 12 has no GCC 16 for Arm, so clang compiles against conda-forge's libstdc++ 16. No host library is linked.
check_arm() {
  local tools=$PWD/build/aarch64-tools target=aarch64-conda-linux-gnu packages cpu
  packages=/usr/lib/$(uname -m)-linux-gnu/cmake
  install_packages clang-22 lld-22 qemu-user
  conda_prefix aarch64-tools --platform linux-aarch64 {libstdcxx,libgcc}-devel_linux-aarch64=16 sysroot_linux-aarch64=2.28
  configure build/aarch64 -DGRAPHDEPTH_WERROR=ON -DGRAPHDEPTH_UNITY=ON -DCMAKE_SYSTEM_NAME=Linux \
    -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_EXE_LINKER_FLAGS="-static -fuse-ld=lld-22" \
    -DCMAKE_CXX_FLAGS="--target=$target --gcc-toolchain=$tools --sysroot=$tools/$target/sysroot -idirafter /usr/include" \
    -DGRAPHDEPTH_CODECS=OFF -DGRAPHDEPTH_C_API=OFF -Dtomlplusplus_DIR="$packages/tomlplusplus" -Dyaml-cpp_DIR="$packages/yaml-cpp"
  run_emulated build/aarch64 qemu-aarch64
  build build/aarch64 library_tests
  for cpu in neoverse-n1 max; do # DotProd, and I8MM
    qemu-aarch64 -cpu "$cpu" build/aarch64/tests/library_tests --source-file='*/quantized.cpp'
  done
}

# The oldest toolkit that we support compiles the kernels for Orin, and its headers serve the host code.
check_cuda_12() {
  local tools=$PWD/build/cuda-12 cudnn
  install_packages g++-12
  conda_prefix cuda-12 cuda-version=12.6 cuda-nvcc-impl cuda-cudart-dev libcublas-dev
  "$tools/bin/nvcc" -ccbin g++-12 -std=c++20 -arch=sm_87 --Werror=all-warnings -Iinclude -c src/cuda_kernels.cu -o /dev/null
  cudnn=$(dirname "$(realpath "$(command -v nvcc)")")/../include
  g++ -std=c++23 -fsyntax-only -Iinclude -isystem "$tools"/targets/*/include -idirafter "$cudnn" \
    -DGRAPHDEPTH_CUDNN_FOLDER='""' -DGRAPHDEPTH_CUBLAS_FOLDER='""' src/cuda_device.cpp
}

check_no_avx() {
  install_packages qemu-user
  configure build
  run_emulated build qemu-x86_64 -cpu Nehalem
}

check_current_clang() {
  install_packages clang-22 ffmpeg
  configure build/current-clang -DGRAPHDEPTH_WERROR=ON -DGRAPHDEPTH_UNITY=ON -DCMAKE_CXX_COMPILER=clang++-22
  build build/current-clang
  ctest --test-dir build/current-clang --output-on-failure --parallel "$(nproc)"
}

# The hosted back end alone, which needs nothing from nvcc.
check_cuda_sanitizers() {
  has_cuda || { echo "skipped: there is no nvcc" && return; }
  install_packages clang-22 libclang-rt-22-dev llvm-22
  configure build/cuda-sanitizers -DGRAPHDEPTH_UNITY=ON -DGRAPHDEPTH_CUDA=ON -DCMAKE_CXX_COMPILER=clang++-22 \
    -DGRAPHDEPTH_SANITIZE=address,undefined
  build build/cuda-sanitizers cuda_hosted_tests
  ctest --test-dir build/cuda-sanitizers --output-on-failure --no-tests=error --tests-regex '^cuda_hosted$'
}

check_planted_faults() {
  if has_cuda; then scripts/check-planted-faults.sh; else echo "skipped: there is no nvcc"; fi
}

check_cora() {
  configure build
  build build cora
  need_python oracle
  "$PYTHON" -m bench.graph_cora build/cora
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

(($#)) || set -- ci sanitizers compile_time cora aerial objects mpi_speed old_weights interop arm no_avx current_clang cuda_12 \
  cuda_sanitizers planted_faults hosts fuzz
for check in "$@"; do
  echo "== $check"
  "check_$check"
done
echo "== all passed"
