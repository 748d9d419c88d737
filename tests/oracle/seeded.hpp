#pragma once

// Weights, inputs and projections from one formula. oracle/seeded.py is the same in Python.

#include <array>
#include <cmath>
#include <string_view>
#include <vector>

#include "graphdepth/nn/module.hpp"
#include "graphdepth/tensor/layout.hpp"

namespace graphdepth::testing {

inline Random random_named(std::string_view name) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : name) hash = (hash ^ byte) * 0x100000001b3;
  return Random(hash);
}

/// float32 values, so that every precision starts from the same numbers.
inline AnyTensor seeded(std::string_view name, const Shape& shape, double low = -1, double high = 1) {
  Random random = random_named(name);
  return Tensor<float>::uniform(shape, random, low, high);
}

inline void seed_weights(const Module& module) {
  for (const Parameter& tensor : module.state()) {
    const std::string& name = tensor.name;
    const Shape& shape = tensor.value.shape();
    if (shape.rank() > 1) {
      const double bound = std::sqrt(2 / static_cast<double>(shape.elements(1)));
      tensor.assign(seeded(name, shape, -bound, bound));
    } else if (name.ends_with("weight") || name.ends_with("running_var")) {
      tensor.assign(seeded(name, shape, 0.5, 1.5));
    } else {
      tensor.assign(seeded(name, shape, -0.125, 0.125));
    }
  }
}

using Projections = std::array<double, 16>;

/// A count sketch: the distance between two tensors' projections estimates their own, to about 18%.
inline Projections project(const std::vector<double>& values) {
  Random random = random_named("projection");
  Projections sums{};
  for (const double value : values) {
    const std::uint64_t bits = random.bits();
    sums[bits % sums.size()] += (1 - 2 * static_cast<double>(bits >> 63)) * value;
  }
  return sums;
}

}  // namespace graphdepth::testing
