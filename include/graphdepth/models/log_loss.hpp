#pragma once

#include "graphdepth/models/loss.hpp"

namespace graphdepth {
namespace detail {

/// Adds half of the change of `error` from each pixel, by its weight, to the valid ones 1, 2, 4 and 8 to its right and
/// below it.
inline AnyTensor add_gradient_errors(AnyTensor total, const AnyTensor& error, const AnyTensor& valid,
                                     const AnyTensor& weights) {
  for (const Index axis : {1, 2}) {
    for (Index apart = 1; apart <= 8 && apart < error.dim(axis); apart *= 2) {
      const auto near = [&](const AnyTensor& x) { return slice(x, axis, 0, x.dim(axis) - apart); };
      const auto far = [&](const AnyTensor& x) { return slice(x, axis, apart, x.dim(axis)); };
      total = total + 0.5 * sum(abs(far(error) - near(error)) * (far(valid) * near(weights)));
    }
  }
  return total;
}

}  // namespace detail

/// A loss on the error of log depth, which scores near and far alike. It adds up, for each valid pixel:
/// - its image's root mean square error, with half of the squared mean taken out (Eigen et al., 2014);
/// - 0.5 times the change of the error to the pixels 1, 2, 4 and 8 to its right and below it, which keeps edges sharp;
/// - with `uncertainty`, 0.02 times the Laplace likelihood, which trains that head and leaves the depth alone.
inline AnyTensor summed_log_loss(const DepthPrediction<AnyTensor>& prediction, const AnyTensor& target,
                                 bool uncertainty = true) {
  require(target.shape() == prediction.depth.shape(), "log loss: the prediction is ", prediction.depth.shape(),
          " but the target is ", target.shape());
  const AnyTensor truth = cast(target.detach(), prediction.depth.dtype());
  const AnyTensor valid = where(is_finite(truth), truth, 0) > 0;
  const AnyTensor error = valid * (log(prediction.depth + 1e-6) - log(where(valid, truth, 1)));

  const auto per_image = [](const AnyTensor& x) { return sum(x, {1, 2, 3}); };
  const AnyTensor pixels = per_image(valid);
  const AnyTensor bias = per_image(error);
  AnyTensor total = detail::add_gradient_errors(
      sum(sqrt(pixels * per_image(error * error) - 0.5 * bias * bias + 1e-12)), error, valid, valid);
  if (!uncertainty) return total;
  const DepthPrediction<AnyTensor> spread{prediction.depth.detach(), prediction.log_scale};
  return total + summed_graphdepth_loss(spread, target, {0, 0, 0.02}).total;
}

}  // namespace graphdepth
