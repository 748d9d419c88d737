#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "graphdepth/predictor.hpp"
#include "graphdepth/vision/rectifier.hpp"

namespace graphdepth {

/// A predictor for one calibrated camera. The network sees each image undistorted and upright, and the result lines up
/// with the caller's pixels. Any number of threads may predict at once.
class CalibratedPredictor {
 public:
  CalibratedPredictor(Predictor predictor, const Calibration& calibration)
      : predictor_(std::move(predictor)), calibration_(calibration), rectifier_(rectifier_for(calibration)) {
    predictor_.lens().require_takes_focal();
  }

  /// The image may be at another resolution than the calibration. A pixel that the rectified view leaves out has a
  /// depth of zero and an infinite uncertainty.
  DepthMap predict(const ImageView& image, InputSize size = InputSize::large) const {
    image.check();
    if (Size{image.height, image.width} != calibration_.size)
      return CalibratedPredictor(predictor_, calibration_.resized({image.height, image.width})).predict(image, size);
    const Camera& camera = rectifier_.camera();
    const DepthMap rectified = predictor_.predict(
        rectifier_.rectify(image), {.focal = camera.focal, .principal_point = camera.principal_point, .size = size});

    const FloatImage blank{image.height, image.width, std::vector<float>(image.height * image.width)};
    DepthMap map{blank, blank, calibration_.fx, FocalSource::caller};
    for (Index y = 0, i = 0; y < image.height; ++y) {
      for (Index x = 0; x < image.width; ++x, ++i) {
        const std::optional<Point> at = rectifier_.rectified_of(y, x);
        std::tie(map.depth.values[i], map.uncertainty.values[i]) =
            at ? sample(rectified, *at) : std::pair{0.F, infinity()};
      }
    }
    return map;
  }

 private:
  /// Twice the network's resolution each way, so that resampling twice blurs little.
  Rectifier rectifier_for(const Calibration& calibration) const {
    return {calibration, 4 * predictor_.lens().input.area()};
  }

  /// Bilinear, but the nearest pixel beside sky, so that no result is a blend of sky and a surface.
  static std::pair<float, float> sample(const DepthMap& map, Point at) {
    const detail::BilinearTaps taps({map.height(), map.width()}, at.y, at.x);
    const float* depth = map.depth.values.data();
    const float* uncertainty = map.uncertainty.values.data();
    if (std::ranges::none_of(taps.pixels, [&](Index pixel) { return is_infinite(uncertainty[pixel]); }))
      return {taps(depth), taps(uncertainty)};
    return {depth[taps.nearest()], uncertainty[taps.nearest()]};
  }

  Predictor predictor_;
  Calibration calibration_;
  Rectifier rectifier_;
};

}  // namespace graphdepth
