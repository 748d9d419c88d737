#pragma once

#include "graphdepth/nn/convolution.hpp"
#include "graphdepth/nn/module.hpp"

namespace graphdepth {
namespace detail {

[[gnu::noinline]] inline void check_channels(const char* name, const AnyTensor& x, const AnyTensor& scale) {
  check_types(name, x);
  require(x.rank() > 0 && scale.shape() == Shape{x.dim(-1)} && scale.dtype() == wide(x.dtype()), name, ": a ",
          scale.dtype(), " layer of ", scale.size(), " channels got a ", x.dtype(), " tensor of shape ", x.shape());
}

/// Where the gradient of a per-channel weight goes. With no rows no kernel runs, and it is zero.
inline View channel_gradient(const View& x, const View& scale) {
  return x.size() > 0 ? output_like(scale) : zeros_like(scale, scale.shape());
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
    const View input = packed(x.view());
    const View scale = weight.view();
    const bool training = scope_.training();
    const View mean = training ? output_like(scale) : running_mean.view();
    const View variance = training ? output_like(scale) : running_variance.view();
    if (training) {
      require(input.rows() > 1, "batch norm: training needs more than one value per channel but got shape ", x.shape(),
              "; use a larger batch or image");
      launch(op::BatchStatistics{input, mean, variance, running_mean.view(), running_variance.view(), momentum});
      running_mean.view().storage()->changed_at = running_variance.view().storage()->changed_at = next_moment();
    }
    const View y = output_like(input);
    launch(op::Normalize{input, mean, variance, scale, bias.view(), packed(residual.view()), y, epsilon, relu});
    return record(AnyTensor(y), {x, weight, bias, residual},
                  [=, rectified = relu ? y : View(), floor = epsilon](const AnyTensor& dy, Gradients& inputs) {
                    const op::NormalizeGradient call{.dy = packed(dy.view()),
                                                     .x = input,
                                                     .y = rectified,
                                                     .mean = mean,
                                                     .variance = variance,
                                                     .scale = scale,
                                                     .dx = output_like(input),
                                                     .dscale = channel_gradient(input, scale),
                                                     .dshift = channel_gradient(input, scale),
                                                     .dresidual = relu && inputs.wants(3) ? output_like(input) : View(),
                                                     .epsilon = floor,
                                                     .batch_statistics = training};
                    launch(call);
                    inputs.add(0, call.dx);
                    inputs.add(1, call.dscale);
                    inputs.add(2, call.dshift);
                    inputs.add(3, relu ? call.dresidual : call.dy);
                  });
  }

  Scope scope_;
};

/// Normalises each row of [..., channels].
struct LayerNorm {
  AnyTensor weight, bias;
  double epsilon;

  LayerNorm(const Scope& scope, Index channels, double least_variance = 1e-5)
      : weight(scope.widened().constant("weight", {channels}, 1)),
        bias(scope.widened().constant("bias", {channels}, 0)),
        epsilon(least_variance) {}

  template <TensorLike X>
  X operator()(const X& x) const {
    using namespace detail;
    check_channels("layer norm", x, weight);
    const View input = packed(x.view());
    const View y = output_like(input);
    launch(op::LayerNorm{input, weight.view(), bias.view(), y, epsilon});
    return record(X(y), {x, weight, bias},
                  [input, scale = weight.view(), floor = epsilon](const X& dy, Gradients& inputs) {
                    const op::LayerNormGradient call{packed(dy.view()),
                                                     input,
                                                     scale,
                                                     output_like(input),
                                                     channel_gradient(input, scale),
                                                     channel_gradient(input, scale),
                                                     floor};
                    launch(call);
                    inputs.add(0, call.dx);
                    inputs.add(1, call.dscale);
                    inputs.add(2, call.dshift);
                  });
  }
};

}  // namespace graphdepth
