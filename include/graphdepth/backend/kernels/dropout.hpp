#pragma once

#include <cstdint>

#include "graphdepth/core/random.hpp"

namespace graphdepth::kernels {

/// Element `at` of a dropout mask whose generator has `state`.
template <class Real>
GRAPHDEPTH_HOST_DEVICE Real dropout_factor(std::uint64_t state, Index at, Real probability) {
  const auto draw = float(Random(state + std::uint64_t(at) * Random::increment).bits() >> 40) * 0x1p-24F;
  return draw < float(probability) ? 0 : 1 / (1 - probability);
}

}  // namespace graphdepth::kernels
