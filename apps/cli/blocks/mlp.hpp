#pragma once

#include <graphdepth/nn/norm.hpp>
#include <graphdepth/tensor/elementwise.hpp>

namespace graphdepth::blocks {

/// Two linear layers over the last axis, with a GELU between.
struct Mlp {
  Linear in, out;

  Mlp(const Scope& scope, Index width, Index hidden)
      : in(scope / "fc1", width, hidden), out(scope / "fc2", hidden, width) {}

  AnyTensor operator()(const AnyTensor& x) const { return out(gelu(in(x))); }
};

}  // namespace graphdepth::blocks
