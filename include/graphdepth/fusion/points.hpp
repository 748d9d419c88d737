#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <ranges>
#include <span>
#include <vector>

#include "graphdepth/fusion/surface_graph.hpp"
#include "graphdepth/util/median.hpp"

namespace graphdepth {

/// A measured depth at a pixel. Pixels' centres are at whole numbers, as in OpenCV.
struct DepthPoint {
  double x = 0, y = 0;
  double depth = 0;                   ///< Metres along the camera's axis.
  std::optional<double> deviation{};  ///< The measurement's standard deviation in metres, or else 1% of `depth`.
};

/// The pixels of a sparse map that are above zero. The map covers the image, at any resolution.
inline std::vector<DepthPoint> points_of(const FloatImage& sparse, Size image) {
  const double down = double(image.height) / double(sparse.height);
  const double across = double(image.width) / double(sparse.width);
  require(std::abs(down - across) <= 0.01 * down + down / double(std::min(sparse.height, sparse.width)),
          "a depth map of ", sparse.width, "x", sparse.height, " cannot cover the same view as an image of ",
          image.width, "x", image.height);
  std::vector<DepthPoint> points;
  for (Index y = 0; y < sparse.height; ++y) {
    for (Index x = 0; x < sparse.width; ++x) {
      if (sparse(y, x) > 0)
        points.push_back({(double(x) + 0.5) * across - 0.5, (double(y) + 0.5) * down - 0.5, sparse(y, x)});
    }
  }
  return points;
}

struct PointOptions {
  /// Points this many times nearer or farther than the prediction, in the median, are refused as being in another unit.
  static constexpr double max_scale = 40;
  bool trust_unit = false;  ///< Takes them all the same.
};

/// What became of the points.
struct PointReport {
  Index used = 0;
  Index outvoted = 0;  ///< They disagree with those around them, and are left out.
  Index invalid = 0;   ///< Outside the image, on sky, not finite or not positive.
  double scale = 1;    ///< The median of measured over predicted depth.
};

namespace detail {

/// The posterior of the error of log depth, as a Gaussian Markov random field on a `SurfaceGraph`. Its exact covariance
/// gives each point's leave-one-out residual, which finds wrong points and calibrates the uncertainty.
/// docs/robotics.md says how the constants here and in the graph were fitted.
class PointCorrection {
 public:
  PointCorrection(const ImageView& image, DepthMap& map, std::span<const DepthPoint> points,
                  const PointOptions& options)
      : map_(&map), graph_(image, map, std::clamp(4e3 * double(points.size()), 6e6, 4e7)) {
    for (const DepthPoint& point : points) observe(point);
    report_.invalid = std::ssize(points) - std::ssize(observations_);
    if (observations_.empty()) return;
    log_scale_ = median_over([](const Observation& each) { return each.log_ratio; });
    report_.scale = std::exp(log_scale_);
    require(options.trust_unit || std::abs(log_scale_) < std::log(PointOptions::max_scale), "the points are ",
            report_.scale,
            " times the predicted depth, so they do not look like metres; convert them, or if the scene really is so "
            "large or small, say so (PointOptions::trust_unit)");
  }

  PointReport apply() {
    if (observations_.empty()) return report_;
    const BandMatrix prior = graph_.laplacian(0.002 / double(graph_.size()));
    fit(prior);
    for (int pass = 0; pass < 2 && std::ssize(observations_) >= min_voters; ++pass) {
      reweight();
      fit(prior);
    }
    write_map();
    report_.outvoted = std::ranges::count_if(observations_, &Observation::is_outvoted);
    report_.used = std::ssize(observations_) - report_.outvoted;
    return report_;
  }

 private:
  static constexpr double usual_amplitude = 1.5e-3;  ///< The variance of log depth's error across an edge of weight 1.
  static constexpr double min_outlier = 0.065;       ///< A smaller residual is never taken for a wrong point.
  static constexpr Index min_voters = 5;

  struct Observation {
    Index pixel;
    SurfaceGraph::Taps taps;
    double log_ratio, noise;  ///< `noise` is the measurement's variance in log depth.
    double weight = 1;
    double residual = 0, residual_variance = 0;  ///< Leaving this one out; the variance is in units of `amplitude_`.

    bool is_outvoted() const { return weight == 0; }
  };

  void observe(const DepthPoint& point) {
    const double x = std::floor(point.x + 0.5);
    const double y = std::floor(point.y + 0.5);
    const double deviation = point.deviation.value_or(0.01 * point.depth);
    const bool is_valid = is_finite(x + y + point.depth + deviation) && point.depth > 0 && deviation >= 0 && x >= 0 &&
                          y >= 0 && x < double(map_->width()) && y < double(map_->height()) &&
                          map_->shows_surface(Index(y), Index(x));
    if (!is_valid) return;
    observations_.push_back({Index(y) * map_->width() + Index(x), graph_.taps(Index(y), Index(x)),
                             std::log(point.depth / map_->depth(Index(y), Index(x))),
                             std::pow(deviation / point.depth, 2)});
  }

  double median_over(const auto& value_of) const {
    std::vector<double> values(observations_.size());
    std::ranges::transform(observations_, values.begin(), value_of);
    return median_of(std::move(values));
  }

  /// The variance of a pixel about the field, in units of `amplitude_`.
  static double nugget(const SurfaceGraph::Taps& taps) { return 0.01 + 0.2 * taps.mismatch; }
  double variance_of(const Observation& each) const { return nugget(each.taps) + each.noise / amplitude_; }

  void fit(BandMatrix precision) {
    std::vector<double> information(graph_.size());
    for (const Observation& each : observations_) {
      each.taps.add_to(precision, each.weight / variance_of(each));
      each.taps.add_to(information, each.weight / variance_of(each) * (each.log_ratio - log_scale_));
    }
    const BandCholesky factors(std::move(precision));
    field_ = factors.solve(std::move(information));
    covariance_ = factors.selected_inverse();
    for (Observation& each : observations_) {
      const double variance = each.taps.variance(covariance_);
      const double left = std::max(1 - variance * each.weight / variance_of(each), 1e-9);
      each.residual = (each.log_ratio - log_scale_ - each.taps(field_)) / left;
      each.residual_variance = variance / left + nugget(each.taps);
    }
  }

  /// The amplitude that the residuals show, drawn towards the usual one while they are few.
  double measured_amplitude() const {
    const double median =
        median_over([](const Observation& each) { return each.residual * each.residual / each.residual_variance; });
    constexpr double median_of_chi_squared = 0.455;
    const auto votes = double(observations_.size() - 1);
    return std::exp(
        std::lerp(std::log(usual_amplitude), std::log(median / median_of_chi_squared + 1e-8), votes / (votes + 20)));
  }

  void reweight() {
    const double amplitude = measured_amplitude();
    // Small residuals within surfaces must not stiffen the field against a step between them.
    amplitude_ = std::max(amplitude, usual_amplitude);
    for (Observation& each : observations_) {
      const double squared =
          each.residual * each.residual / (amplitude * each.residual_variance + each.noise + min_outlier * min_outlier);
      each.weight = 1 / (1 + std::pow(squared / 3.5, 2));
      if (each.weight < 0.05) each.weight = 0;
    }
  }

  void write_map() {
    const double amplitude = measured_amplitude();
    // The residuals speak only for pixels that are about as near to points as those are to each other. A LiDAR's row
    // agrees well with itself, and says little about the ceiling.
    const double reach = 1.5 * median_over([](const Observation& each) { return each.residual_variance; });
    const double far_amplitude = std::max(amplitude, 1.5 * usual_amplitude);
    std::vector<float> measured(observations_.size());
    std::ranges::transform(observations_, measured.begin(), [&](const Observation& each) {
      return map_->depth.values[each.pixel] * float(std::exp(each.log_ratio));
    });
    graph_.for_each_surface_pixel([&](Index pixel, const SurfaceGraph::Taps& taps) {
      float& depth = map_->depth.values[pixel];
      depth *= std::exp(float(log_scale_ + taps(field_)));
      const double variance = taps.variance(covariance_) + nugget(taps);
      const double squared_error =
          amplitude * std::min(variance, reach) + far_amplitude * std::max(variance - reach, 0.0);
      map_->uncertainty.values[pixel] = depth * std::sqrt(float(0.65 * squared_error + 1e-5));
    });
    // The grid is too coarse for a dense sensor's detail, so a pixel keeps a precise reading.
    for (const auto& [each, depth] : std::views::zip(observations_, measured)) {
      const auto error = float(depth * std::sqrt(each.noise * 2 / std::numbers::pi));
      if (each.is_outvoted() || each.noise > 0.02 * 0.02) continue;
      map_->depth.values[each.pixel] = depth;
      map_->uncertainty.values[each.pixel] = std::min(error, map_->uncertainty.values[each.pixel]);
    }
  }

  DepthMap* map_;
  SurfaceGraph graph_;
  std::vector<Observation> observations_;
  PointReport report_;
  double log_scale_ = 0, amplitude_ = usual_amplitude;
  std::vector<double> field_;
  BandMatrix covariance_{0, 0};
};

}  // namespace detail

/// Corrects `map`, a prediction for `image`, with measured depths, and gives it a new uncertainty. With no valid point
/// it stays as it is.
inline PointReport correct_with_points(DepthMap& map, const ImageView& image, std::span<const DepthPoint> points,
                                       const PointOptions& options = {}) {
  map.require_matches(image);
  return detail::PointCorrection(image, map, points, options).apply();
}

}  // namespace graphdepth
