#pragma once

#include "graphdepth/nn/convolution.hpp"

namespace graphdepth {

namespace detail {

[[gnu::noinline]] inline AnyTensor linear(const AnyTensor& x, const AnyTensor& weight, const AnyTensor& bias,
                                          Activation activation) {
  check_types("linear", x, weight);
  check_types("linear", x, bias);
  require(x.rank() > 0 && weight.rank() == 2 && weight.dim(1) == x.dim(-1) && weight.size() > 0,
          "linear: wants x [..., inputs] and weights [outputs, inputs] but got ", x.shape(), " and ", weight.shape());
  const Shape rows{1, 1, x.view().rows(), x.dim(-1)};
  return convolve({.x = contiguous(x.view()).reshaped(rows),
                   .weight = contiguous(weight.view()).reshaped({weight.dim(0), 1, 1, weight.dim(1)}),
                   .bias = contiguous(bias.view()),
                   .y = output_like(weight.view(), rows.with(3, weight.dim(0))),
                   .relu = activation == Activation::relu},
                  x.shape().with(-1, weight.dim(0)), x, weight, bias);
}

}  // namespace detail

/// `x` is [..., inputs], `weight` [outputs, inputs], and `bias` [outputs] or undefined.
template <TensorLike X>
X linear(const X& x, const AnyTensor& weight, const AnyTensor& bias = {}, Activation activation = Activation::none) {
  return X(detail::linear(x, weight, bias, activation));
}

struct LinearOptions {
  bool bias = true;
};

struct Linear {
  AnyTensor weight, bias;

  [[gnu::noinline]] Linear(const Scope& scope, Index inputs, Index outputs, const LinearOptions& options = {})
      : weight(scope.random("weight", {outputs, inputs}, inputs)),
        bias(options.bias ? scope.random("bias", {outputs}, inputs) : AnyTensor()) {}

  template <TensorLike X>
  X operator()(const X& x, Activation activation = Activation::none) const {
    return linear(x, weight, bias, activation);
  }
};

}  // namespace graphdepth
