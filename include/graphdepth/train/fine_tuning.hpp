#pragma once

// Carries a trained model's metres over to another camera and another range.

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "graphdepth/data/stats.hpp"
#include "graphdepth/eval/calibrate.hpp"
#include "graphdepth/models/model_description.hpp"

namespace graphdepth {
namespace detail {

/// The depth head's logit for `metres`, unless the sigmoid cannot reach them or is nearly flat there.
inline std::optional<double> logit_for(double metres, const GraphDepthConfig& config) {
  const double fraction = (metres - config.min_depth) / (config.max_depth - config.min_depth);
  if (fraction <= 0 || fraction >= 0.95) return std::nullopt;
  return std::log(fraction / (1 - fraction));
}

struct AffineMap {
  double slope = 1, offset = 0;
};

/// The map of logits that best takes `scale` times the depth of a head with the range of `from` to the same metres in
/// the range of `to`, by least squares on the relative error at `depths`.
inline AffineMap fit_logits(const GraphDepthConfig& from, double scale, const GraphDepthConfig& to,
                            const std::vector<double>& depths) {
  double weights = 0, sum_x = 0, sum_y = 0, sum_xx = 0, sum_xy = 0;
  for (const double metres : depths) {
    const std::optional<double> x = logit_for(metres / scale, from);
    const std::optional<double> y = logit_for(metres, to);
    if (!x || !y) continue;
    const double weight = std::pow(1 + std::exp(*y), -2);  // the squared derivative of log depth
    weights += weight;
    sum_x += weight * *x;
    sum_y += weight * *y;
    sum_xx += weight * *x * *x;
    sum_xy += weight * *x * *y;
  }
  const double variance = weights * sum_xx - sum_x * sum_x;
  if (variance < 1e-9) return {};  // The ranges do not overlap, so there are no metres to keep.
  const double slope = (weights * sum_xy - sum_x * sum_y) / variance;
  return {slope, (sum_y - slope * sum_x) / weights};
}

}  // namespace detail

/// The range that a model with `max_depth` has through a lens `scale` times as long, in round figures, or `max_depth`
/// if that is more.
inline double range_through_lens(double max_depth, double scale) {
  if (scale < 1.02) return max_depth;
  return std::max(max_depth, detail::parse_number<double>(significant(max_depth * scale, 2)).value_or(0));
}

/// Starts a camera-aware `model` from one with a sigmoid head. The new parts keep their initial weights, and the depth
/// head is linearised in log depth at a quarter of its range.
inline void make_camera_aware(const AnyGraphDepth& start, const AnyGraphDepth& model) {
  for (const Parameter& known : start.state()) {
    const auto tensor = std::ranges::find(model.state(), known.name, &Parameter::name);
    require(tensor != model.state().end(), "the starting model's ", known.name, " has no place in the new one");
    AnyTensor values = known.full_precision();
    if (known.name.starts_with("depth_head.out.")) values = 0.75 * values;
    if (known.name == "depth_head.out.bias")
      values = values + 0.75 * std::log(3) + std::log(start.config().max_depth / 4);
    if (known.name.starts_with("uncertainty_head.out."))
      values = full_like(values, known.name.ends_with("bias") ? -2.5 : 0);
    tensor->assign(values);
  }
}

/// Adjusts the last layers of `model`, which holds the weights of `start`, so that with its own range and the data's
/// camera it predicts the metres that `start` does. That is exact if the range scales with the focal length. Otherwise
/// the two sigmoids differ in shape, and the match is closest at the data's depths.
inline void keep_metres(const AnyGraphDepth& model, const ModelDescription& start, Size input,
                        const DatasetStats& stats) {
  const GraphDepthConfig& config = model.config();
  const double scale = stats.depth_scale(start.lens.with_input(input));
  if (std::abs(scale - 1) < 1e-6 && config.min_depth == start.config.min_depth &&
      config.max_depth == start.config.max_depth) {
    return;
  }
  std::vector<double> depths(32);
  for (int i = 0; i < 32; ++i) depths[i] = stats.depth_at((i + 0.5) / 32);
  // A few more across the common range hold the slope where the data is all at one distance.
  const double common_range = std::min(scale * start.config.max_depth, config.max_depth);
  for (int i = 1; i <= 8; ++i) depths.push_back(common_range * std::pow(0.7, i));
  const auto [slope, offset] = detail::fit_logits(start.config, scale, config, depths);
  for (const Parameter& tensor : model.state()) {
    if (tensor.name == "depth_head.out.weight") tensor.assign(tensor.full_precision() * slope);
    if (tensor.name == "depth_head.out.bias") tensor.assign(tensor.full_precision() * slope + offset);
  }
  scale_uncertainty(model, scale);
}

}  // namespace graphdepth
