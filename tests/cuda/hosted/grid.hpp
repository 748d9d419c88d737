#pragma once

#include <vector_types.h>

#include <array>
#include <cstdint>

#include "graphdepth/backend/cuda/queue.hpp"

inline uint3 threadIdx, blockIdx, gridDim;

namespace graphdepth::hosted {

/// Runs a kernel's blocks one after another, each thread on a fiber. Throws if threads disagree about where they wait.
void run_grid(const cuda::Launch& launch);

// For the threads of a running kernel.
void wait_for_block();
/// Waits for the whole warp, and gives what each of its threads brought.
const std::array<std::uint64_t, 32>& meet_warp(std::uint64_t mine);

}  // namespace graphdepth::hosted
