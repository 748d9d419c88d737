#pragma once

#include <algorithm>

#include "graphdepth/nn/module.hpp"
#include "graphdepth/tensor/elementwise.hpp"

namespace graphdepth {

/// Moves the weights and statistics of `average` towards those of `module`, which has the same layers, after step
/// number `step` (from 1). The first step copies, and the decay then rises to `decay`, so the start soon fades.
inline void update_average(const Module& average, const Module& module, double decay, Index step) {
  require(decay >= 0 && decay < 1, "an average's decay must be at least 0 and below 1, not ", decay);
  require(average.state().size() == module.state().size(), "an average must have the layers of its module");
  const double kept = std::min(decay, double(step) / double(step + 9));
  for (std::size_t i = 0; i < module.state().size(); ++i) {
    const Parameter& mean = average.state()[i];
    const AnyTensor latest = module.state()[i].exact();
    mean.assign(step <= 1 ? latest : latest + (mean.exact() - latest) * kept);
  }
}

}  // namespace graphdepth
