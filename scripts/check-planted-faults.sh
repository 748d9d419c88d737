#!/usr/bin/env bash
# Plants faults in a copy of the CUDA back end, one at a time, and fails unless the hosted tests catch each.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

mkdir -p build/faults
cp -rp CMakeLists.txt apps bench cmake examples fuzz include oracle src tests build/faults
cd build/faults
configure build -DGRAPHDEPTH_CUDA=ON -DGRAPHDEPTH_UNITY=ON -DCMAKE_CUDA_ARCHITECTURES=90-real

# plant NAME FILE SED_EDIT TEST_CASES
plant() {
  local file=include/graphdepth/backend/cuda/$2 tests=(build/tests/cuda/cuda_hosted_tests --abort-after=1 "--test-case=$4")
  cp "$file" "$file.sound"
  sed -i "$3" "$file"
  if cmp -s "$file" "$file.sound"; then
    echo "$1: the edit no longer applies to $file"
    return 1
  fi
  build build cuda_hosted_tests 2>build.log
  cp "$file.sound" "$file"
  if "${tests[@]}" >tests.log 2>&1; then
    echo "$1: NOT caught"
    return 1
  fi
  echo "$1: caught: $(grep -m1 -E 'hosted GPU: |logged: .*(element|bytes outside)|: element |bytes outside|ERROR: CHECK\( a' tests.log)"
  touch "$file"
  cases+=("$4")
}

cases=()
plant "a swapped leading dimension" gemm.hpp 's/matrix.lines, matrix.length)/matrix.lines, matrix.lines)/' 'Matmul*'
plant "an allocation during capture" gpu.hpp '/const RelaxedCapture/d' 'A capture may*'
plant "a missing wait for the caller's stream" device.ipp '/order(stream, own)/d' "*caller's stream"
plant "a missing barrier" kernels/column_reduce.cuh '/^      __syncthreads/d' 'BatchStatistics*'
plant "a tile that is read before it arrives" kernels/implicit_gemm.cuh 's/wait<stages - 2>/wait<stages - 1>/' 'Every tile*'
plant "a fragment's swapped rows" kernels/tensor_cores.cuh 's|+ lane / 8 % 2|+ lane / 16|' 'Attention takes heads*'
plant "a write past the end" kernels/launch.cuh 's/item < count/item <= count/' 'PrepareImage*'

build build cuda_hosted_tests 2>build.log
build/tests/cuda/cuda_hosted_tests --test-case="$(IFS=, && echo "${cases[*]}")" >tests.log
echo "with no fault, the same cases pass"
