#pragma once

#include "graphdepth/backend/cuda/kernels/element.cuh"
#include "graphdepth/backend/cuda/kernels/launch.cuh"
#include "graphdepth/core/random.hpp"

namespace graphdepth::cuda {

/// The top 31 bits of draw `number`, counted from 0, of a `Random` with `state`.
__device__ inline int draw_at(std::uint64_t state, Index number) {
  return int(Random(state + std::uint64_t(number) * Random::increment).bits() >> 33);
}

struct DropoutMask {
  const std::uint64_t* state;
  const void* x;
  void* y;
  Untyped<1> format;
  float probability;

  __device__ void operator()(int at) const {
    const float factor = float(draw_at(*state, at) >> 7) * 0x1p-24F < probability ? 0 : 1 / (1 - probability);
    format.store(y, at, {{x != nullptr ? factor * format.load_one(x, at) : factor}});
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
  thread_each(queue, call.y.size(),
              DropoutMask{state, call.x.data(), call.y.data(), {call.y.dtype()}, float(call.probability)});
  thread_each(queue, 1, AdvanceRandom{state, std::uint64_t(call.y.size()) * Random::increment});
}

struct RandomNormal {
  const std::uint64_t* seed;
  float* y;

  __device__ void operator()(int at) const {
    const float complement = float(INT32_MAX - draw_at(*seed, 2 * Index{at})) + 1;
    y[at] = element::box_muller(complement * 0x1p-31F, float(draw_at(*seed, 2 * Index{at} + 1)) * 0x1p-31F);
  }
};

void run(Queue& queue, const op::RandomNormal& call) {
  thread_each(queue, call.y.size(), RandomNormal{call.seed.data<std::uint64_t>(), call.y.data<float>()});
}

}  // namespace graphdepth::cuda
