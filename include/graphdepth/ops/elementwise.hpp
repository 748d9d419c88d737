#pragma once

#include <cstdint>

#include "graphdepth/ops/operands.hpp"

namespace graphdepth {

/// What `op::Elementwise` computes from up to three elements a, b, c and two constants p, q. Comparisons give 1 or 0.
enum class ElementwiseOp : std::uint8_t {
  constant,  ///< p

  affine,  ///< p a + q
  abs,
  sqrt,
  exp,
  log,
  tanh,
  power,    ///< a to the power p
  clamp,    ///< a, limited to [p, q]; NaN stays NaN
  relu,     ///< NaN stays NaN
  sigmoid,  ///< p + (q - p) / (1 + exp(-a))
  gelu,     ///< The exact form, with erf
  is_finite,
  sin,
  cos,
  elu,         ///< p (exp(a) - 1) below zero
  leaky_relu,  ///< p a below zero
  softplus,    ///< log(1 + exp(a))

  add,
  subtract,
  multiply,
  divide,
  maximum,  ///< NaN wins
  minimum,  ///< NaN wins
  less,
  less_equal,
  equal,
  gate,  ///< a / (1 + exp(-b))

  // a is the gradient of the result, and b what the forward function took (x) or gave (y).
  abs_gradient,          ///< b is x; zero at zero
  sqrt_gradient,         ///< b is y
  tanh_gradient,         ///< b is y
  power_gradient,        ///< b is x
  clamp_gradient,        ///< b is x; a on [p, q], ends included
  relu_gradient,         ///< b is y; zero where b <= 0
  sigmoid_gradient,      ///< b is x
  gelu_gradient,         ///< b is x
  softmax_gradient,      ///< b is y, and c the sum of a b over its row
  log_softmax_gradient,  ///< b is y, and c the sum of a over its row
  sin_gradient,          ///< b is x
  cos_gradient,          ///< b is x
  elu_gradient,          ///< b is x
  leaky_relu_gradient,   ///< b is x
  silu_gradient,         ///< b is x

  where,  ///< b where a is not zero, else c
};

namespace op {

/// y = x, between any strides and any two types. Numbers become integers by truncation, saturating; NaN becomes 0.
/// Whatever is not zero becomes true. Strides may be negative.
struct Copy {
  View x, y;
  Operands operands() const { return {{&x}, {&y}}; }
};

/// y = function(a, b, c; p, q). Operands have y's shape and any strides, negative ones too, and an input may be y
/// itself.
struct Elementwise {
  ElementwiseOp function;
  View a{}, b{}, c{}, y;
  double p = 0, q = 0;
  Operands operands() const { return {{&a, &b, &c}, {&y}}; }
};

}  // namespace op

}  // namespace graphdepth
