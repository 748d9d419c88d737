#pragma once

#include <algorithm>

#include "graphdepth/nn/linear.hpp"
#include "graphdepth/nn/pool.hpp"
#include "graphdepth/tensor/elementwise.hpp"

namespace graphdepth {

/// Squeeze and excitation (Hu et al., 2018): scales each channel by a gate computed from all the channels' means.
struct ChannelAttention {
  Linear squeeze, excite;

  ChannelAttention(const Scope& scope, Index channels, Index reduction = 16)
      : squeeze(scope / "fc1", channels, std::max<Index>(1, channels / reduction), {.bias = false}),
        excite(scope / "fc2", squeeze.weight.dim(0), channels, {.bias = false}) {}

  template <TensorLike X>
  X operator()(const X& x) const {
    return gate(x, excite(squeeze(global_average_pool(x), Activation::relu)));
  }
};

}  // namespace graphdepth
