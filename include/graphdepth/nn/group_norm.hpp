#pragma once

#include "graphdepth/nn/norm.hpp"

namespace graphdepth {

/// Normalises each of `groups` equal runs of the channels of [batch, ..., channels], image by image.
class GroupNorm {
 public:
  GroupNorm(const Scope& scope, Index groups, Index channels, double eps = 1e-5)
      : weight(scope.widened().constant("weight", {channels}, 1)),
        bias(scope.widened().constant("bias", {channels}, 0)),
        epsilon(eps),
        groups_(groups) {
    detail::channels_per_group("group norm", channels, groups);
  }

  /// activation(norm(x)), in one pass.
  template <TensorLike X>
  X operator()(const X& x, Activation activation = Activation::none) const {
    return X(normalize(x, activation == Activation::relu));
  }

  AnyTensor weight, bias;
  double epsilon;

 private:
  [[gnu::noinline]] AnyTensor normalize(const AnyTensor& x, bool relu) const {
    using namespace detail;
    check_channels("group norm", x, weight);
    require(x.rank() > 1, "group norm: wants [batch, ..., channels] but got ", x.shape());
    const View input = contiguous(x.view()).reshaped({x.dim(0), x.shape().elements(1, x.rank() - 1), x.dim(-1)});
    const View scale = weight.view();
    const View y = output_like(input);
    const View statistics = output_like(scale, {x.dim(0), groups_, 2});
    launch(op::GroupNorm{input, scale, bias.view(), y, statistics, epsilon, relu});
    return record(AnyTensor(y.reshaped(x.shape())), {x, weight, bias},
                  [=, result = relu ? y : View()](const AnyTensor& dy, Gradients& inputs) {
                    const View shares = scale.broadcast({input.dim(0), input.dim(2)});
                    const op::GroupNormGradient call{.dy = contiguous(dy.view()).reshaped(input.shape()),
                                                     .x = input,
                                                     .y = result,
                                                     .scale = scale,
                                                     .statistics = statistics,
                                                     .dx = output_like(input),
                                                     .dscale = channel_gradient(input, shares),
                                                     .dshift = channel_gradient(input, shares)};
                    if (input.size() > 0) launch(call);
                    inputs.add(0, call.dx.reshaped(dy.shape()));
                    inputs.add(1, sum_to(call.dscale, scale.shape()));
                    inputs.add(2, sum_to(call.dshift, scale.shape()));
                  });
  }

  Index groups_;
};

}  // namespace graphdepth
