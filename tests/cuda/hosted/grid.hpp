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

/// NaN at the start of each block.
void* dynamic_shared_memory();
/// Every thread must call this, and before its first `cp_async`.
void wait_for_previous_kernel();
/// The target is NaN at once, and gets its bytes only when the thread waits for them.
void cp_async(void* shared, const void* global, bool read);
void cp_async_commit();
void cp_async_wait(int pending_groups);

}  // namespace graphdepth::hosted
