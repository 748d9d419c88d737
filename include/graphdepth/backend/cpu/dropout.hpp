#pragma once

#include "graphdepth/backend/cpu/parallel.hpp"
#include "graphdepth/backend/kernels/dropout.hpp"
#include "graphdepth/ops/list.hpp"

namespace graphdepth::cpu {

template <class Real>
void dropout_mask(const op::DropoutMask& call) {
  auto& state = *call.state.data<std::uint64_t>();
  parallel_for(call.y.size(), 4, [&, y = call.y.data<Real>()](Index begin, Index end) {
    for (Index at = begin; at < end; ++at) y[at] = kernels::dropout_factor(state, at, Real(call.probability));
  });
  state += std::uint64_t(call.y.size()) * Random::increment;
}

}  // namespace graphdepth::cpu
