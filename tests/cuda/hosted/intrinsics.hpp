#pragma once

// Lets a C++ compiler build kernel source: include this first.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>
#include <cstring>
#include <utility>

#include "cuda/hosted/grid.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses)
#undef __shared__
#undef __launch_bounds__
#undef __grid_constant__
#define __shared__ static  // Blocks run one at a time.
#define __launch_bounds__(...)
#define __grid_constant__ &  // So every kernel can be called with a pointer to its argument.

inline void __syncthreads() { graphdepth::hosted::wait_for_block(); }
inline void __threadfence() {}

template <class T>
T __shfl_sync(unsigned /*mask*/, T value, int lane) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  std::memcpy(&value, &graphdepth::hosted::meet_warp(bits).at(lane), sizeof value);
  return value;
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int apart) {
  return __shfl_sync(mask, value, int(threadIdx.x % 32) ^ apart);
}

inline unsigned __ballot_sync(unsigned /*mask*/, bool vote) {
  const auto& votes = graphdepth::hosted::meet_warp(vote ? 1 : 0);
  unsigned ballot = 0;
  for (unsigned lane = 0; lane < votes.size(); ++lane) ballot |= unsigned(votes[lane]) << lane;
  return ballot;
}

inline int atomicAdd(int* address, int value) { return std::exchange(*address, *address + value); }
inline unsigned atomicInc(unsigned* address, unsigned last) {
  return std::exchange(*address, *address >= last ? 0 : *address + 1);
}

inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline float __fdividef(float a, float b) { return a / b; }
#define rsqrtf(x) (1 / std::sqrt(x))  // A macro, since newer C libraries declare the name.
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)
