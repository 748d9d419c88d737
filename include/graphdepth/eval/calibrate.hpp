#pragma once

#include <cmath>

#include "graphdepth/eval/evaluate.hpp"

namespace graphdepth {

/// A model errs less on the frames that it learnt from, so it is too sure of new ones. This scales its uncertainty by
/// the factor that is likeliest on `unseen`, the mean of error over uncertainty, and returns that factor.
inline double calibrate_uncertainty(const AnyGraphDepth& model, const Lens& lens, const Dataset& unseen) {
  require(model.config().uncertainty, "this model has no uncertainty to calibrate");
  const Predictor predictor(model, lens);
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
  require(is_finite(sum) && sum > 0, "no image in ", unseen.name(), " has depth to calibrate on");
  const double factor = sum / double(images);
  for (const Parameter& tensor : model.state()) {
    if (tensor.name == "uncertainty_head.out.bias") tensor.assign(tensor.full_precision() + std::log(factor));
  }
  return factor;
}

}  // namespace graphdepth
