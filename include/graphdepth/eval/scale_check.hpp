#pragma once

#include <algorithm>
#include <format>
#include <limits>
#include <string_view>
#include <vector>

#include "graphdepth/data/stats.hpp"
#include "graphdepth/eval/evaluate.hpp"
#include "graphdepth/util/median.hpp"

namespace graphdepth {

/// Units that are mistaken for each other differ by 3.3 times (feet and metres) or more. A trained model errs by less.
inline constexpr double max_scale_error = 2.5;
inline constexpr Index scale_check_samples = 8;

/// Ground truth over prediction: the median, over a few images, of each one's median. It is 1 if none has depth.
inline double median_depth_ratio(const Predictor& predictor, const Dataset& data) {
  const Dataset chosen = data.evenly_spaced(scale_check_samples);
  const Protocol uncapped = Protocol::full(std::numeric_limits<float>::max());
  std::vector<double> medians;
  for (Index i = 0; i < chosen.size(); ++i) {
    const Sample sample = chosen.load(i);
    const DepthMap map = predict_sample(predictor, sample, data.options());
    std::vector<double> ratios;
    for (const detail::ScoredPixel& pixel : detail::scored_pixels(map.depth, sample.depth, uncapped, {}, {}))
      ratios.push_back(pixel.truth / pixel.predicted);
    if (!ratios.empty()) medians.push_back(detail::median_of(ratios));
  }
  return medians.empty() ? 1 : detail::median_of(medians);
}

/// Refuses depth that disagrees with a trained model by a unit's worth. `remedy` ends the message.
inline void require_same_scale(const Predictor& predictor, const Dataset& data, std::string_view remedy = "") {
  const double ratio = median_depth_ratio(predictor, data);
  const double error = std::max(ratio, 1 / ratio);
  if (error <= max_scale_error) return;
  fail(std::format(
      "the depth in {} is {:.1f} times {} than the model predicts, so its unit or the focal length seems to be wrong; "
      "{}, or correct DataOptions::focal{}",
      data.name(), error, ratio > 1 ? "farther" : "nearer", DatasetStats::unit_advice, remedy));
}

}  // namespace graphdepth
