#pragma once

#include "graphdepth/backend/cuda/kernels/launch.cuh"
#include "graphdepth/backend/kernels/dropout.hpp"

namespace graphdepth::cuda {

struct DropoutMask {
  const std::uint64_t* state;
  void* y;
  DType type;
  float probability;

  __device__ void operator()(int at) const {
    Untyped<1>{type}.store(y, at, {{kernels::dropout_factor(*state, at, probability)}});
  }
};

/// A launch of its own, so that every thread of the mask has read the old state.
struct AdvanceRandom {
  std::uint64_t* state;
  std::uint64_t by;

  __device__ void operator()(int /*item*/) const { *state += by; }
};

void run(Queue& queue, const op::DropoutMask& call) {
  auto* const state = call.state.data<std::uint64_t>();
  thread_each(queue, call.y.size(), DropoutMask{state, call.y.data(), call.y.dtype(), float(call.probability)});
  thread_each(queue, 1, AdvanceRandom{state, std::uint64_t(call.y.size()) * Random::increment});
}

}  // namespace graphdepth::cuda
