#pragma once

#include <cmath>
#include <functional>

#include "graphdepth/eval/scale_check.hpp"

namespace graphdepth {

/// Images differ so much in their errors that a factor from fewer is often worse than none.
inline constexpr Index min_calibration_images = 20;

/// Multiplies every uncertainty that the model predicts.
inline void scale_uncertainty(const AnyGraphDepth& model, double factor) {
  const char* name = model.config().camera_aware ? "log_uncertainty_factor" : "uncertainty_head.out.bias";
  for (const Parameter& tensor : model.state()) {
    if (tensor.name == name) tensor.assign(tensor.full_precision() + std::log(factor));
  }
}

namespace detail {

/// Error over uncertainty at each scored pixel.
inline std::vector<double> error_ratios(const Predictor& predictor, const Dataset& data, Index index) {
  const Sample sample = data.load(index);
  const DepthMap map = predict_sample(predictor, sample, data.options());
  std::vector<double> ratios;
  for (const ScoredPixel& pixel :
       scored_pixels(map.depth, sample.depth, Protocol::full(predictor.config().max_depth), map.uncertainty, {}))
    ratios.push_back(pixel.error() / pixel.uncertainty);
  return ratios;
}

/// Pairs of a value and its weight.
using WeightedValues = std::vector<std::pair<double, double>>;

/// Zero if there are none.
inline double weighted_quantile(const WeightedValues& sorted, double fraction) {
  double left = 0;
  for (const auto& [value, weight] : sorted) left += fraction * weight;
  for (const auto& [value, weight] : sorted) {
    left -= weight;
    if (left <= 0) return value;
  }
  return 0;
}

/// The factor with which the 90% interval holds nine tenths of the error ratios. It grows until it holds 80% of every
/// source's, but not past 95% of all: one unreadable source must not set it.
inline double factor_for_coverage(std::vector<WeightedValues> by_source) {
  WeightedValues all;
  double for_worst_source = 0;
  for (WeightedValues& own : by_source) {
    std::ranges::sort(own);
    for_worst_source = std::max(for_worst_source, weighted_quantile(own, 0.8));
    all.append_range(own);
  }
  std::ranges::sort(all);
  return std::clamp(for_worst_source, weighted_quantile(all, 0.9), weighted_quantile(all, 0.95)) / std::numbers::ln10;
}

/// A sample of each source's, weighted so that sources and their images count alike.
inline std::vector<WeightedValues> error_ratios_by_source(const Predictor& predictor, const Dataset& data,
                                                          const std::function<void()>& on_image) {
  std::vector<WeightedValues> by_source;
  for (const std::vector<Index>& members : data.indices_by_source()) {
    WeightedValues& own = by_source.emplace_back();
    for (const Index index : members) {
      on_image();
      if (!data.source(index).is_metric) continue;
      const std::vector<double> ratios = error_ratios(predictor, data, index);
      const Index kept = std::min<Index>(std::ssize(ratios), 1000);
      for (Index i = 0; i < kept; ++i)
        own.emplace_back(ratios[i * std::ssize(ratios) / kept], 1 / double(kept * std::ssize(members)));
    }
  }
  return by_source;
}

}  // namespace detail

/// A model errs less on the frames that it was trained on, so it is overconfident on new ones. This scales its
/// uncertainty by the maximum-likelihood factor on `unseen`, the mean of error over uncertainty, and returns that. On a
/// table of sources it makes the mean coverage of the 90% interval right instead.
inline double calibrate_uncertainty(
    const AnyGraphDepth& model, const Lens& lens, const Dataset& unseen,
    const std::function<void()>& on_image = [] {}) {
  require(model.config().uncertainty, "this model has no uncertainty to calibrate");
  const auto require_enough = [&](Index images) {
    require(images >= min_calibration_images, "calibration needs at least ", min_calibration_images,
            " unseen images with depth, and ", unseen.name(), " gives ", images,
            ", which is too few; give more, or keep the uncertainty as it is by giving no data");
  };
  require_enough(unseen.size());
  const Predictor predictor(model, lens);
  const auto mean_ratio = [&] {
    require_same_scale(predictor, unseen);
    double sum = 0;
    Index images = 0;
    for (Index i = 0; i < unseen.size(); ++i) {
      on_image();
      const std::vector<double> ratios = detail::error_ratios(predictor, unseen, i);
      if (ratios.empty()) continue;
      sum += std::ranges::fold_left(ratios, 0.0, std::plus()) / double(ratios.size());
      ++images;
    }
    require_enough(images);
    return sum / double(images);
  };
  const double factor = unseen.sources().empty()
                            ? mean_ratio()
                            : detail::factor_for_coverage(detail::error_ratios_by_source(predictor, unseen, on_image));
  require(is_finite(factor) && factor > 0, ErrorCode::not_finite, "the errors on ", unseen.name(),
          " give the uncertainty a factor of ", factor);
  scale_uncertainty(model, factor);
  return factor;
}

}  // namespace graphdepth
