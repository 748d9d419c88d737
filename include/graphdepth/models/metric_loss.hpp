#pragma once

#include "graphdepth/models/log_loss.hpp"

namespace graphdepth {

struct MetricTargets {
  AnyTensor depth;        ///< [batch, height, width, 1]: metres, or zero.
  AnyTensor sky;          ///< The same shape: 1 on sky, -1 elsewhere, and 0 where that is not known.
  AnyTensor is_metric;    ///< [batch, 1, 1, 1]: 0 where the depth is known only up to scale.
  AnyTensor scale_error;  ///< The same shape: an error of log scale that no such image can rule out.
};

/// The sum over the images, which count alike however sparse their depth is. With e as the error of log depth and m as
/// its mean, an image adds:
/// - the root mean square of e - m, and the multi-scale gradient of e, for its shape;
/// - 0.5 |m|, smoothed at zero, if it is metric;
/// - 0.05 times the Laplace likelihoods of |e - m| and of m, which train only the two uncertainties;
/// - 0.3 times the cross-entropy of sky.
inline AnyTensor summed_metric_loss(const MetricPrediction& prediction, const MetricTargets& targets) {
  require(targets.depth.shape() == prediction.log_depth.shape(), "metric loss: the prediction is ",
          prediction.log_depth.shape(), " but the target is ", targets.depth.shape());
  const auto per_image = [](const AnyTensor& x) { return sum(x, {1, 2, 3}, true); };
  const auto mean_weights = [&](const AnyTensor& mask) { return mask / clamp(per_image(mask), 1, 1e30); };
  const auto laplace = [](const AnyTensor& error, const AnyTensor& log_scale) {
    return error.detach() * exp(-log_scale) + log_scale;
  };

  const AnyTensor valid = targets.depth > 0;
  const AnyTensor weights = mean_weights(valid);
  const AnyTensor error = valid * (prediction.log_depth - log(where(valid, targets.depth, 1)));
  const AnyTensor mean_error = per_image(weights * error);
  const AnyTensor residual = error - mean_error;
  const AnyTensor squared_scale_error = targets.is_metric * mean_error * mean_error;
  const AnyTensor shape = sqrt(per_image(weights * residual * residual) + 1e-6);
  const AnyTensor scale = 0.5 * sqrt(squared_scale_error + 1e-3);

  const AnyTensor uncertainty =
      per_image(weights * laplace(abs(residual), prediction.log_shape_error)) +
      laplace(sqrt(squared_scale_error + targets.scale_error * targets.scale_error), prediction.log_scale_error);

  const AnyTensor margin = -targets.sky * prediction.sky_logit;
  const AnyTensor cross_entropy = (margin + abs(margin)) / 2 + log(1 + exp(-abs(margin)));
  const AnyTensor sky = per_image(mean_weights(abs(targets.sky)) * cross_entropy);
  return detail::add_gradient_errors(sum(shape + scale + 0.05 * uncertainty + 0.3 * sky), error, valid, weights);
}

}  // namespace graphdepth
