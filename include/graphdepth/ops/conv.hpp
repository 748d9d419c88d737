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

/// The sums of `Conv2dInputGradient`, as a step of a forward pass: x takes the place of dy, and y that of dx.
struct ConvTranspose2d {
  View x, weight, y;
  Window window;
  Operands operands() const { return {{&x, &weight}, {&y}}; }
  Conv2dInputGradient as_gradient() const { return {x, weight, y, window}; }
};

/// y = relu?(x * weight + bias?), each channel with a filter of its own. Transposed, it is its own input gradient.
struct DepthwiseConv2d {
  View x;
  View weight;  ///< [channels, window rows, window columns, 1]
  View bias{}, y;
  Window window;
  bool transposed = false, relu = false;
  Operands operands() const { return {{&x, &weight, &bias}, {&y}}; }
};

struct DepthwiseWeightGradient {
  View x, dy, dweight;
  Window window;
  Operands operands() const { return {{&x, &dy}, {&dweight}}; }
};

}  // namespace graphdepth::op
