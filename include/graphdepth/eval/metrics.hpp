#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "graphdepth/core/scalar.hpp"
#include "graphdepth/data/sample.hpp"
#include "graphdepth/eval/protocol.hpp"

namespace graphdepth {

/// Each is computed per image, and then averaged over the images that have it.
struct DepthMetrics {
  double delta1 = 0, delta2 = 0, delta3 = 0;
  double abs_rel = 0, sq_rel = 0, rmse = 0, rmse_log = 0, log10 = 0, silog = 0, mae = 0;
  /// The fraction of all pixels, and of non-occluded ones, whose disparity is more than 2 pixels off.
  double bad2 = 0, bad2_nocc = 0;
  double ause = 0;                        ///< The area under the sparsification error of the MAE, over the MAE.
  double coverage50 = 0, coverage90 = 0;  ///< The fraction of errors inside the Laplace interval of that probability.
  Index images = 0, stereo_images = 0, masked_images = 0, uncertain_images = 0;

  struct Field {
    const char* name;
    double DepthMetrics::* value;
    Index DepthMetrics::* count = &DepthMetrics::images;
  };
  static constexpr std::array<Field, 15> fields() {
    using M = DepthMetrics;
    return {{{"delta1", &M::delta1},
             {"delta2", &M::delta2},
             {"delta3", &M::delta3},
             {"abs_rel", &M::abs_rel},
             {"sq_rel", &M::sq_rel},
             {"rmse", &M::rmse},
             {"rmse_log", &M::rmse_log},
             {"log10", &M::log10},
             {"silog", &M::silog},
             {"mae", &M::mae},
             {"bad2", &M::bad2, &M::stereo_images},
             {"bad2_nocc", &M::bad2_nocc, &M::masked_images},
             {"ause", &M::ause, &M::uncertain_images},
             {"coverage50", &M::coverage50, &M::uncertain_images},
             {"coverage90", &M::coverage90, &M::uncertain_images}}};
  }

  /// The names and values of those that some image had.
  std::vector<std::pair<const char*, double>> scores() const {
    std::vector<std::pair<const char*, double>> found;
    for (const auto& [name, value, count] : fields()) {
      if (this->*count > 0) found.emplace_back(name, this->*value);
    }
    return found;
  }

  /// Takes more images into the means.
  void merge(const DepthMetrics& other) {
    const DepthMetrics before = *this;
    for (const auto& [name, value, count] : fields()) {
      if (other.*count == 0) continue;
      this->*count = before.*count + other.*count;
      this->*value += (other.*value - this->*value) * double(other.*count) / double(this->*count);
    }
  }
};

namespace detail {

/// A pixel that a protocol scores.
struct ScoredPixel {
  double predicted, truth;
  float uncertainty;
  bool non_occluded;

  double error() const { return std::abs(predicted - truth); }
};

template <class Term>
double mean_over(const std::vector<ScoredPixel>& pixels, Term term) {
  double sum = 0;
  for (const ScoredPixel& pixel : pixels) sum += double(term(pixel));
  return sum / double(pixels.size());
}

inline DepthMetrics depth_errors(const std::vector<ScoredPixel>& pixels) {
  DepthMetrics means;
  double bias = 0;
  for (const ScoredPixel& pixel : pixels) {
    const double error = pixel.error();
    const double log_error = std::log(pixel.predicted / pixel.truth);
    const double ratio = std::max(pixel.predicted / pixel.truth, pixel.truth / pixel.predicted);
    bias += log_error;
    means.delta1 += double(ratio < 1.25);
    means.delta2 += double(ratio < 1.25 * 1.25);
    means.delta3 += double(ratio < 1.25 * 1.25 * 1.25);
    means.abs_rel += error / pixel.truth;
    means.sq_rel += error * error / pixel.truth;
    means.rmse += error * error;
    means.rmse_log += log_error * log_error;
    means.log10 += std::abs(log_error) * std::numbers::log10e;
    means.mae += error;
  }
  for (const DepthMetrics::Field& field : DepthMetrics::fields()) means.*field.value /= double(pixels.size());
  bias /= double(pixels.size());
  means.silog = 100 * std::sqrt(std::max(0.0, means.rmse_log - bias * bias));
  means.rmse = std::sqrt(means.rmse);
  means.rmse_log = std::sqrt(means.rmse_log);
  means.images = 1;
  return means;
}

inline void add_disparity_errors(DepthMetrics& metrics, const std::vector<ScoredPixel>& pixels, const Stereo& stereo) {
  const auto is_bad = [&](const ScoredPixel& pixel) {
    return std::abs(stereo.focal_baseline / pixel.predicted - stereo.focal_baseline / pixel.truth) > 2;
  };
  metrics.bad2 = mean_over(pixels, is_bad);
  metrics.stereo_images = 1;
  const double non_occluded = mean_over(pixels, [](const ScoredPixel& pixel) { return pixel.non_occluded; });
  if (non_occluded == 0) return;
  metrics.bad2_nocc =
      mean_over(pixels, [&](const ScoredPixel& pixel) { return pixel.non_occluded && is_bad(pixel); }) / non_occluded;
  metrics.masked_images = 1;
}

/// The mean, over removing 0 to 99% of the pixels with the largest key, of the mean error of the rest (Ilg et al.,
/// 2018). Of equal keys the later pixels go first.
template <class Key>
double sparsification_area(const std::vector<ScoredPixel>& pixels, Key key) {
  constexpr Index steps = 100;
  const Index count = std::ssize(pixels);
  std::vector<std::pair<double, Index>> order;
  order.reserve(count);
  for (Index i = 0; i < count; ++i) order.emplace_back(key(pixels[i]), i);
  // Only which side of each cut a pixel lies on matters, which is much less work than a sort.
  const auto cut = [&](Index step) { return order.begin() + (count - count * step / steps); };
  const auto partition = [&](const auto& self, Index first, Index last) -> void {
    if (last - first < 2) return;
    const Index middle = (first + last) / 2;
    std::nth_element(cut(last), cut(middle), cut(first));
    self(self, first, middle);
    self(self, middle, last);
  };
  partition(partition, 0, steps);
  double area = 0;
  double sum = 0;
  Index kept = 0;
  for (Index step = steps - 1; step >= 0; --step) {
    while (kept < count - count * step / steps) sum += pixels[order[kept++].second].error();
    area += sum / double(kept) / steps;
  }
  return area;
}

inline void add_uncertainty_errors(DepthMetrics& metrics, const std::vector<ScoredPixel>& pixels) {
  if (std::ranges::any_of(pixels, [](const ScoredPixel& pixel) { return is_nan(pixel.uncertainty); })) return;
  const auto coverage = [&](double probability) {
    const double widths = -std::log(1 - probability);
    return mean_over(pixels, [&](const ScoredPixel& pixel) { return pixel.error() <= widths * pixel.uncertainty; });
  };
  metrics.coverage50 = coverage(0.5);
  metrics.coverage90 = coverage(0.9);
  const double by_uncertainty = sparsification_area(pixels, [](const ScoredPixel& pixel) { return pixel.uncertainty; });
  const double oracle = sparsification_area(pixels, [](const ScoredPixel& pixel) { return pixel.error(); });
  metrics.ause = metrics.mae > 0 ? (by_uncertainty - oracle) / metrics.mae : 0;
  metrics.uncertain_images = 1;
}

/// Pixel (y, x) of `map` resized bilinearly to the size of `like`.
inline double resized_value(const FloatImage& map, const FloatImage& like, Index y, Index x) {
  if (map.height == like.height && map.width == like.width) return map(y, x);
  const auto rows = kernels::LerpTaps<double>::of(y, map.height, like.height);
  const auto columns = kernels::LerpTaps<double>::of(x, map.width, like.width);
  const auto along = [&](Index row) {
    // The uncertainty of sky is infinite, which would interpolate to NaN.
    const auto at = [&](Index column) { return std::min(double(map(row, column)), 1e30); };
    return std::lerp(at(columns.low), at(columns.high), columns.fraction);
  };
  return std::lerp(along(rows.low), along(rows.high), rows.fraction);
}

inline std::vector<ScoredPixel> scored_pixels(const FloatImage& predicted, const FloatImage& truth,
                                              const Protocol& protocol, const FloatImage& uncertainty,
                                              const std::optional<Stereo>& stereo) {
  require(!predicted.values.empty(), "score_depth: the prediction is empty");
  const kernels::Span rows = protocol.rows.within(truth.height);
  const kernels::Span columns = protocol.columns.within(truth.width);
  const bool has_uncertainty = !uncertainty.values.empty();
  const bool has_mask = stereo && stereo->non_occluded.size() == truth.values.size();
  std::vector<ScoredPixel> pixels;
  for (Index y = rows.begin; y < rows.end; ++y) {
    for (Index x = columns.begin; x < columns.end; ++x) {
      const float metres = truth(y, x);
      if (!is_finite(metres) || metres <= float(protocol.min_depth) || metres >= float(protocol.max_depth)) continue;
      const double estimate = resized_value(predicted, truth, y, x);
      pixels.push_back(
          {is_nan(estimate) ? protocol.min_depth : std::clamp(estimate, protocol.min_depth, protocol.max_depth), metres,
           has_uncertainty ? float(resized_value(uncertainty, truth, y, x)) : 0,
           has_mask && stereo->non_occluded[y * truth.width + x]});
    }
  }
  return pixels;
}

}  // namespace detail

/// Scores one image at the truth's resolution. `images` is 0 if the protocol leaves it no pixel.
inline DepthMetrics score_depth(const FloatImage& predicted, const FloatImage& truth, const Protocol& protocol,
                                const FloatImage& uncertainty = {}, const std::optional<Stereo>& stereo = {}) {
  const auto pixels = detail::scored_pixels(predicted, truth, protocol, uncertainty, stereo);
  if (pixels.empty()) return {};
  DepthMetrics metrics = detail::depth_errors(pixels);
  if (stereo) detail::add_disparity_errors(metrics, pixels, *stereo);
  if (!uncertainty.values.empty()) detail::add_uncertainty_errors(metrics, pixels);
  return metrics;
}

}  // namespace graphdepth
