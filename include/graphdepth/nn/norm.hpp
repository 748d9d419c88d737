#pragma once

#include "graphdepth/nn/convolution.hpp"
#include "graphdepth/nn/module.hpp"

namespace graphdepth {
namespace detail {

[[gnu::noinline]] inline void check_channels(const char* name, const AnyTensor& x, const AnyTensor& scale) {
  check_types(name, x);
  require(x.rank() > 0 && scale.shape() == Shape{x.dim(-1)} && scale.dtype() == acc_type(x.dtype()), name, ": a ",
          scale.dtype(), " layer of ", scale.size(), " channels got a ", x.dtype(), " tensor of shape ", x.shape());
}

/// Where the gradient of a per-channel weight goes. With no rows no kernel runs, and it is zero.
inline View channel_gradient(const View& x, const View& scale) {
  return x.size() > 0 ? output_like(scale) : zeros_like(scale, scale.shape());
}

/// `sources` are the tensors behind the call's x, scale, shift and residual.
[[gnu::noinline]] inline AnyTensor normalized(const op::BatchNorm& call, bool batch_statistics,
                                              std::initializer_list<AnyTensor> sources) {
  launch(call);
  const op::BatchNormGradient saved{.x = call.x,
                                    .y = call.relu ? call.y : View(),
                                    .mean = call.mean,
                                    .variance = call.variance,
                                    .scale = call.scale,
                                    .epsilon = call.epsilon,
                                    .batch_statistics = batch_statistics};
  return record(AnyTensor(call.y), sources, [saved](const AnyTensor& dy, Gradients& inputs) {
    op::BatchNormGradient back = saved;
    back.dy = contiguous(dy.view());
    back.dx = output_like(back.x);
    back.dscale = channel_gradient(back.x, back.scale);
    back.dshift = channel_gradient(back.x, back.scale);
    if (back.y && inputs.wants(3)) back.dresidual = output_like(back.x);
    launch(back);
    inputs.add(0, back.dx);
    inputs.add(1, back.dscale);
    inputs.add(2, back.dshift);
    inputs.add(3, back.y ? back.dresidual : back.dy);
  });
}

}  // namespace detail

/// Normalises each channel of [..., channels] over all other axes.
class BatchNorm {
 public:
  [[gnu::noinline]] BatchNorm(const Scope& scope, Index channels)
      : weight(scope.widened().constant("weight", {channels}, 1)),
        bias(scope.widened().constant("bias", {channels}, 0)),
        running_mean(scope.statistic("running_mean", {channels}, 0)),
        running_variance(scope.statistic("running_var", {channels}, 1)),
        scope_(scope) {}

  /// activation(norm(x) + residual), in one pass.
  template <TensorLike X>
  X operator()(const X& x, Activation activation = Activation::none, const AnyTensor& residual = {}) const {
    return X(normalize(x, activation == Activation::relu, residual));
  }

  AnyTensor weight, bias, running_mean, running_variance;
  double epsilon = 1e-5;
  double momentum = 0.1;

 private:
  [[gnu::noinline]] AnyTensor normalize(const AnyTensor& x, bool relu, const AnyTensor& residual) const {
    using namespace detail;
    check_channels("batch norm", x, weight);
    check_types("batch norm", x, residual);
    if (residual.defined()) {
      require(residual.shape() == x.shape(), "batch norm: cannot add ", residual.shape(), " to ", x.shape());
    }
    const View input = contiguous(x.view());
    const View scale = weight.view();
    const bool training = scope_.updates_statistics();
    const View mean = training ? output_like(scale) : running_mean.view();
    const View variance = training ? output_like(scale) : running_variance.view();
    if (training) {
      require(input.rows() > 1, "batch norm: training needs more than one value per channel but got shape ", x.shape(),
              "; use a larger batch or image");
      launch(op::BatchStatistics{input, mean, variance, running_mean.view(), running_variance.view(), momentum});
      running_mean.view().storage()->version = running_variance.view().storage()->version = next_version();
    }
    return normalized({.x = input,
                       .mean = mean,
                       .variance = variance,
                       .scale = scale,
                       .shift = bias.view(),
                       .residual = contiguous(residual.view()),
                       .y = output_like(input),
                       .epsilon = epsilon,
                       .relu = relu},
                      training, {x, weight, bias, residual});
  }

  Scope scope_;
};

/// A learned gain for each channel of a residual branch (Touvron et al., 2021). It runs as a norm with no shift, so a
/// predictor folds it into the layer before.
class LayerScale {
 public:
  [[gnu::noinline]] LayerScale(const Scope& scope, Index channels)
      : gain_(scope.widened().constant("lambda1", {channels}, 1)),
        zeros_(full_like(gain_, 0).view()),
        ones_(full_like(gain_, 1).view()) {}

  /// gain * x + residual
  [[gnu::noinline]] AnyTensor operator()(const AnyTensor& x, const AnyTensor& residual) const {
    using namespace detail;
    check_channels("layer scale", x, gain_);
    check_types("layer scale", x, residual);
    require(residual.shape() == x.shape(), "layer scale: cannot add ", residual.shape(), " to ", x.shape());
    const View input = contiguous(x.view());
    return normalized({.x = input,
                       .mean = zeros_,
                       .variance = ones_,
                       .scale = gain_.view(),
                       .shift = zeros_,
                       .residual = contiguous(residual.view()),
                       .y = output_like(input),
                       .epsilon = 0},
                      false, {x, gain_, {}, residual});
  }

 private:
  AnyTensor gain_;
  View zeros_, ones_;
};

/// Normalises each row of [..., channels].
struct LayerNorm {
  AnyTensor weight, bias;
  double epsilon;

  [[gnu::noinline]] LayerNorm(const Scope& scope, Index channels, double eps = 1e-5)
      : weight(scope.widened().constant("weight", {channels}, 1)),
        bias(scope.widened().constant("bias", {channels}, 0)),
        epsilon(eps) {}

  template <TensorLike X>
  X operator()(const X& x) const {
    using namespace detail;
    check_channels("layer norm", x, weight);
    const View input = contiguous(x.view());
    const View y = output_like(input);
    launch(op::LayerNorm{input, weight.view(), bias.view(), y, epsilon});
    return record(X(y), {x, weight, bias},
                  [input, scale = weight.view(), eps = epsilon](const X& dy, Gradients& inputs) {
                    const op::LayerNormGradient call{.dy = contiguous(dy.view()),
                                                     .x = input,
                                                     .scale = scale,
                                                     .dx = output_like(input),
                                                     .dscale = channel_gradient(input, scale),
                                                     .dshift = channel_gradient(input, scale),
                                                     .epsilon = eps};
                    launch(call);
                    inputs.add(0, call.dx);
                    inputs.add(1, call.dscale);
                    inputs.add(2, call.dshift);
                  });
  }
};

}  // namespace graphdepth
