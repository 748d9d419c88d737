#pragma once

#include "graphdepth/nn/grouped_convolution.hpp"
#include "graphdepth/nn/module.hpp"

namespace graphdepth {

struct TransposedConvolutionOptions {
  Size2 stride = 1, padding = 0;
  Size2 output_padding = 0;  ///< Rows and columns to add at the far edges, fewer than the stride.
  Size2 dilation = 1;
  Index groups = 1;
};

namespace detail {

inline AnyTensor conv_transpose2d(const AnyTensor& x, const AnyTensor& weight, const AnyTensor& bias,
                                  const TransposedConvolutionOptions& options) {
  constexpr const char* name = "conv_transpose2d";
  check_map(name, x);
  check_types(name, x, weight);
  check_types(name, x, bias);
  channels_per_group(name, x.dim(3), options.groups);
  require(weight.rank() == 4 && weight.dim(0) == x.dim(3) && weight.size() > 0, name, ": a map of shape ", x.shape(),
          " wants weights [", x.dim(3), ", rows, columns, outputs / groups] but got ", weight.shape());
  const Window window = window_of(weight, options.stride, options.padding, options.dilation);
  const auto length = [&](Index inputs, const WindowAxis& axis, Index extra) {
    check_window(name, axis);
    require(extra >= 0 && extra < axis.stride, name, ": output_padding must be from 0 to below the stride, not ",
            extra);
    const Index outputs = (inputs - 1) * axis.stride + axis.span() - 2 * axis.padding + extra;
    require(outputs > 0, name, ": a padding of ", axis.padding, " leaves nothing of ", x.shape());
    return outputs;
  };
  const Shape shape{x.dim(0), length(x.dim(1), window.rows, options.output_padding.rows),
                    length(x.dim(2), window.columns, options.output_padding.columns), weight.dim(3) * options.groups};
  return GroupedConvolution{window, options.groups, true}(x, weight, bias, shape, false);
}

}  // namespace detail

/// `x` is [batch, height, width, inputs], `weight` [inputs, rows, columns, outputs / groups], and `bias` [outputs] or
/// undefined.
template <TensorLike X>
X conv_transpose2d(const X& x, const AnyTensor& weight, const AnyTensor& bias = {},
                   const TransposedConvolutionOptions& options = {}) {
  return X(detail::conv_transpose2d(x, weight, bias, options));
}

struct ConvTranspose2dOptions {
  Size2 size = 1, stride = 1, padding = 0, output_padding = 0, dilation = 1;
  Index groups = 1;
  bool bias = true;
};

struct ConvTranspose2d {
  ConvTranspose2dOptions options;
  AnyTensor weight, bias;

  ConvTranspose2d(const Scope& scope, Index inputs, Index outputs, const ConvTranspose2dOptions& layout = {})
      : options(layout) {
    const Shape shape{inputs, options.size.rows, options.size.columns,
                      detail::channels_per_group("conv_transpose2d", outputs, options.groups)};
    weight = scope.random("weight", shape, shape.elements(1), true);
    if (options.bias) bias = scope.random("bias", {outputs}, shape.elements(1));
  }

  template <TensorLike X>
  X operator()(const X& x) const {
    return conv_transpose2d(
        x, weight, bias, {options.stride, options.padding, options.output_padding, options.dilation, options.groups});
  }
};

}  // namespace graphdepth
