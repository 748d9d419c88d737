#pragma once

#include "graphdepth/nn/window.hpp"
#include "graphdepth/tensor/autograd.hpp"
#include "graphdepth/tensor/compute.hpp"

namespace graphdepth::detail {

[[gnu::noinline]] inline Index channels_per_group(const char* name, Index channels, Index groups) {
  require(groups > 0 && channels % groups == 0, name, ": ", channels, " channels do not split into ", groups,
          " groups");
  return channels / groups;
}

[[gnu::noinline]] inline void check_bias(const AnyTensor& bias, Index outputs) {
  if (!bias.defined()) return;
  require(bias.shape() == Shape{outputs}, "a layer with ", outputs, " outputs got a bias of shape ", bias.shape());
}

/// A convolution in groups or its transpose, each of which is the other's input gradient. Groups of one input channel
/// take the depthwise kernel, and any others a dense convolution each.
struct GroupedConvolution {
  Window window;
  Index groups;
  bool transposed = false;

  [[gnu::noinline]] AnyTensor operator()(const AnyTensor& x, const AnyTensor& weight, const AnyTensor& bias,
                                         const Shape& shape, bool relu) const {
    channels_per_group("conv2d", weight.dim(0), groups);
    check_bias(bias, shape[3]);
    const View input = contiguous(x.view());
    const View filter = contiguous(weight.view());
    const View y = apply(transposed, input, filter, contiguous(bias.view()), shape, relu);
    return record(AnyTensor(y), {x, weight, bias},
                  [*this, input, filter, result = relu ? y : View()](const AnyTensor& gradient, Gradients& inputs) {
                    const View dy = result ? map(ElementwiseOp::relu_gradient, gradient.view(), result)
                                           : contiguous(gradient.view());
                    if (inputs.wants(2)) inputs.add(2, sum_to(dy, {dy.dim(3)}));
                    if (inputs.wants(1))
                      inputs.add(1, weight_gradient(transposed ? dy : input, transposed ? input : dy, filter));
                    if (inputs.wants(0)) inputs.add(0, apply(!transposed, dy, filter, {}, input.shape(), false));
                  });
  }

  bool is_depthwise(const View& weight) const { return groups > 1 && weight.dim(3) == 1; }

  [[gnu::noinline]] View part(const View& whole, Index axis, Index group) const {
    return whole ? whole.sliced(axis, whole.dim(axis) / groups * group, whole.dim(axis) / groups * (group + 1)) : whole;
  }

  /// Each channel of `x` as often as makes `channels`.
  [[gnu::noinline]] static View repeated(const View& x, Index channels) {
    if (x.dim(3) == channels) return x;
    return contiguous(x.reshaped({x.size(), 1}).broadcast({x.size(), channels / x.dim(3)}))
        .reshaped(x.shape().with(3, channels));
  }

  [[gnu::noinline]] View apply(bool backwards, const View& x, const View& weight, const View& bias, const Shape& shape,
                               bool relu) const {
    if (is_depthwise(weight)) {
      const Index channels = weight.dim(0);
      View y = output_like(weight, shape.with(3, channels));
      const bool is_final = channels == shape[3];
      launch(op::DepthwiseConv2d{repeated(x, channels), weight, is_final ? bias : View(), y, window, backwards, relu});
      if (is_final) return y;
      return plus(sum_to(y.reshaped({shape.elements(), channels / groups}), {shape.elements(), 1}).reshaped(shape),
                  bias);
    }
    View y = output_like(weight, shape);
    for (Index group = 0; group < groups; ++group) {
      const View from = contiguous(part(x, 3, group));
      const View to = groups == 1 ? y : output_like(part(y, 3, group));
      if (backwards) {
        launch(op::ConvTranspose2d{from, part(weight, 0, group), to, window});
      } else {
        launch(op::Conv2d{.x = from,
                          .weight = part(weight, 0, group),
                          .bias = part(bias, 0, group),
                          .y = to,
                          .window = window,
                          .relu = relu});
      }
      if (groups > 1) launch(op::Copy{to, part(y, 3, group)});
    }
    return backwards ? plus(y, bias) : y;
  }

  static View plus(const View& y, const View& bias) { return bias ? map(ElementwiseOp::add, y, bias) : y; }

  [[gnu::noinline]] View weight_gradient(const View& x, const View& dy, const View& weight) const {
    if (dy.size() == 0) return zeros_like(weight, weight.shape());
    View dweight = output_like(weight);
    if (is_depthwise(weight)) {
      launch(op::DepthwiseWeightGradient{repeated(x, dy.dim(3)), dy, dweight, window});
      return dweight;
    }
    for (Index group = 0; group < groups; ++group) {
      launch(op::Conv2dWeightGradient{contiguous(part(x, 3, group)), contiguous(part(dy, 3, group)),
                                      part(dweight, 0, group), window});
    }
    return dweight;
  }
};

}  // namespace graphdepth::detail
