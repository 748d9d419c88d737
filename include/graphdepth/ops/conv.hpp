#pragma once

#include <memory>

#include "graphdepth/ops/operands.hpp"
#include "graphdepth/ops/window.hpp"

namespace graphdepth::op {

/// Constant convolution weights, packed into a back end's own form.
struct PackedWeights {
  virtual ~PackedWeights() = default;
};

/// y = relu?(x * weight + bias? + residual?), a cross-correlation. `residual` may be y itself. On a GPU this ReLU
/// may turn NaN into zero.
struct Conv2d {
  View x;
  View weight;  ///< [outputs, window rows, window columns, inputs]; only a shape when `prepared` is set.
  View bias{}, residual{}, y;
  Window window{};
  bool relu = false;
  std::shared_ptr<const PackedWeights> prepared{};
  bool gelu = false;  ///< In place of the ReLU. See `Backend::takes_transformer_fusions`.
  Operands operands() const { return {{&x, &weight, &bias, &residual}, {&y}}; }
};

struct Conv2dInputGradient {
  View dy, weight, dx;
  Window window;
  bool accumulate = false;  ///< Adds to what dx holds.
  Operands operands() const { return {{&dy, &weight}, {&dx}}; }
};

struct Conv2dWeightGradient {
  View x, dy, dweight;
  Window window;
  Operands operands() const { return {{&x, &dy}, {&dweight}}; }
};

}  // namespace graphdepth::op
