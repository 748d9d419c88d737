#pragma once

#include "graphdepth/nn/grouped_convolution.hpp"
#include "graphdepth/nn/module.hpp"

namespace graphdepth {

/// What a layer applies to its result in the same pass.
enum class Activation : std::uint8_t { none, relu };

struct ConvolutionOptions {
  Size2 stride = 1, padding = 0, dilation = 1;
  Index groups = 1;
  Activation activation = Activation::none;
};

namespace detail {

/// `call` sees the inputs as 4-D maps and weights. The result and the gradients come back in the shapes that users
/// know. They are on the weight's device, so that a model decides its own arithmetic.
[[gnu::noinline]] inline AnyTensor convolve(const op::Conv2d& call, const Shape& result, const AnyTensor& x,
                                            const AnyTensor& weight, const AnyTensor& bias) {
  check_bias(bias, weight.dim(0));
  launch(call);
  struct Shapes {
    Shape x, weight, map, conv_weight, y;
  };
  const Shapes shapes{x.shape(), weight.shape(), call.x.shape(), call.weight.shape(), call.y.shape()};
  return record(
      AnyTensor(call.y.reshaped(result)), {x, weight, bias},
      [shapes, window = call.window, input = needs_gradient(weight) ? call.x : View(), conv_weight = call.weight,
       y = call.relu ? call.y : View()](const AnyTensor& gradient, Gradients& inputs) {
        View dy = contiguous(gradient.view()).reshaped(shapes.y);
        if (y) dy = map(ElementwiseOp::relu_gradient, dy, y);
        if (inputs.wants(2)) inputs.add(2, sum_to(dy, {dy.dim(3)}));
        if (inputs.wants(1)) {
          const View dweight = dy.size() > 0 ? output_like(conv_weight) : zeros_like(conv_weight, shapes.conv_weight);
          if (dy.size() > 0) launch(op::Conv2dWeightGradient{input, dy, dweight, window});
          inputs.add(1, dweight.reshaped(shapes.weight));
        }
        if (!inputs.wants(0)) return;
        const View earlier = inputs.take(0);  // at a residual connection, this saves a pass to add the two gradients
        const View dx = earlier ? earlier : output_like(conv_weight, shapes.x);
        launch(op::Conv2dInputGradient{dy, conv_weight, dx.reshaped(shapes.map), window, static_cast<bool>(earlier)});
        inputs.add(0, dx);
      });
}

[[gnu::noinline]] inline AnyTensor conv2d(const AnyTensor& x, const AnyTensor& weight, const AnyTensor& bias,
                                          const ConvolutionOptions& options) {
  check_map("conv2d", x);
  check_types("conv2d", x, weight);
  check_types("conv2d", x, bias);
  const Index inputs = channels_per_group("conv2d", x.dim(3), options.groups);
  require(weight.rank() == 4 && weight.dim(3) == inputs && weight.size() > 0, "conv2d: a map of shape ", x.shape(),
          " wants weights [outputs, rows, columns, ", inputs, "] but got ", weight.shape());
  const Window window = window_of(weight, options.stride, options.padding, options.dilation);
  const Shape shape = window_output_shape("conv2d", x, window, weight.dim(0));
  const bool relu = options.activation == Activation::relu;
  if (options.groups > 1) return GroupedConvolution{window, options.groups}(x, weight, bias, shape, relu);
  return convolve({.x = contiguous(x.view()),
                   .weight = contiguous(weight.view()),
                   .bias = contiguous(bias.view()),
                   .y = output_like(weight.view(), shape),
                   .window = window,
                   .relu = relu},
                  shape, x, weight, bias);
}

}  // namespace detail

/// `x` is [batch, height, width, inputs], `weight` [outputs, rows, columns, inputs / groups], and `bias` [outputs] or
/// undefined.
template <TensorLike X>
X conv2d(const X& x, const AnyTensor& weight, const AnyTensor& bias = {}, const ConvolutionOptions& options = {}) {
  return X(detail::conv2d(x, weight, bias, options));
}

struct Conv2dOptions {
  Size2 size = 1, stride = 1, padding = 0, dilation = 1;
  Index groups = 1;  ///< As many as there are inputs make it depthwise.
  bool bias = true;
  bool kaiming_init = false;  ///< Starts sqrt(6) times as large, which keeps the size of a signal through a ReLU.
};

struct Conv2d {
  Conv2dOptions options;
  AnyTensor weight, bias;

  [[gnu::noinline]] Conv2d(const Scope& scope, Index inputs, Index outputs, const Conv2dOptions& layout = {})
      : options(layout) {
    const Shape shape{outputs, options.size.rows, options.size.columns,
                      detail::channels_per_group("conv2d", inputs, options.groups)};
    weight = scope.random("weight", shape, ceil_div(shape.elements(1), options.kaiming_init ? 6 : 1), true);
    if (options.bias) bias = scope.random("bias", {outputs}, shape.elements(1));
  }

  template <TensorLike X>
  X operator()(const X& x, Activation activation = Activation::none) const {
    return conv2d(x, weight, bias, {options.stride, options.padding, options.dilation, options.groups, activation});
  }
};

}  // namespace graphdepth
