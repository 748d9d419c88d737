#pragma once

#include <cmath>

#include "graphdepth/eval/scale_check.hpp"

namespace graphdepth {

/// Images differ so much in their errors that a factor from fewer is often worse than none.
inline constexpr Index min_calibration_images = 20;

/// Multiplies every uncertainty that the model predicts.
inline void scale_uncertainty(const AnyGraphDepth& model, double factor) {
  for (const Parameter& tensor : model.state()) {
    if (tensor.name == "uncertainty_head.out.bias") tensor.assign(tensor.full_precision() + std::log(factor));
  }
}

/// A model errs less on the frames that it was trained on, so it is overconfident on new ones. This scales its
/// uncertainty by the maximum-likelihood factor on `unseen`, the mean of error over uncertainty, and returns that.
inline double calibrate_uncertainty(const AnyGraphDepth& model, const Lens& lens, const Dataset& unseen) {
  require(model.config().uncertainty, "this model has no uncertainty to calibrate");
  const auto require_enough = [&](Index images) {
    require(images >= min_calibration_images, "calibration needs at least ", min_calibration_images,
            " unseen images with depth, and ", unseen.name(), " gives ", images,
            ", which is too few; give more, or keep the uncertainty as it is by giving no data");
  };
  require_enough(unseen.size());
  const Predictor predictor(model, lens);
  require_same_scale(predictor, unseen);
  double sum = 0;
  Index images = 0;
  for (Index i = 0; i < unseen.size(); ++i) {
    const Sample sample = unseen.load(i);
    const DepthMap map = predict_sample(predictor, sample, unseen.options());
    const auto pixels =
        detail::scored_pixels(map.depth, sample.depth, Protocol::full(model.config().max_depth), map.uncertainty, {});
    if (pixels.empty()) continue;
    sum +=
        detail::mean_over(pixels, [](const detail::ScoredPixel& pixel) { return pixel.error() / pixel.uncertainty; });
    ++images;
  }
  require_enough(images);
  const double factor = sum / double(images);
  require(is_finite(factor) && factor > 0, ErrorCode::not_finite, "the errors on ", unseen.name(),
          " give the uncertainty a factor of ", factor);
  scale_uncertainty(model, factor);
  return factor;
}

}  // namespace graphdepth
