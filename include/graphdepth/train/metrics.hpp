#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <optional>
#include <string>

#include "graphdepth/backend/kernels/sampling.hpp"
#include "graphdepth/core/error.hpp"
#include "graphdepth/core/image.hpp"
#include "graphdepth/core/scalar.hpp"

namespace graphdepth {

/// Which pixels are scored. Predictions are clamped to the limits, and truth must lie strictly between them.
struct Protocol {
  /// [begin, end) of an axis with `out_of` pixels, scaled to the truth's size and truncated.
  struct Crop {
    Index begin = 0, end = 1, out_of = 1;

    kernels::Span within(Index size) const { return {begin * size / out_of, end * size / out_of}; }
  };

  std::string name;
  double min_depth, max_depth;
  Crop rows{}, columns{};

  static Protocol full(double max_depth) { return {"full", 0.001, max_depth}; }
  /// Eigen's crop, as BTS and ZoeDepth apply it.
  static Protocol nyu() { return {"nyu", 0.001, 10, {45, 471, 480}, {41, 601, 640}}; }
};

/// Each is computed per image, and then averaged over `images`.
struct DepthMetrics {
  double delta1 = 0, delta2 = 0, delta3 = 0;
  double abs_rel = 0, sq_rel = 0, rmse = 0, rmse_log = 0, log10 = 0, silog = 0, mae = 0;
  Index images = 0;

  struct Field {
    const char* name;
    double DepthMetrics::*value;
  };
  static constexpr std::array<Field, 10> fields() {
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
             {"mae", &M::mae}}};
  }

  /// Takes more images into the means.
  void merge(const DepthMetrics& other) {
    if (other.images == 0) return;
    images += other.images;
    for (const auto& [name, value] : fields()) {
      this->*value += (other.*value - this->*value) * double(other.images) / double(images);
    }
  }
};

namespace detail {

class ErrorSums {
 public:
  void add(double predicted, double truth) {
    const double error = std::abs(predicted - truth);
    const double log_error = std::log(predicted / truth);
    const double ratio = std::max(predicted / truth, truth / predicted);
    ++pixels_;
    log_error_ += log_error;
    sums_.delta1 += double(ratio < 1.25);
    sums_.delta2 += double(ratio < 1.25 * 1.25);
    sums_.delta3 += double(ratio < 1.25 * 1.25 * 1.25);
    sums_.abs_rel += error / truth;
    sums_.sq_rel += error * error / truth;
    sums_.rmse += error * error;
    sums_.rmse_log += log_error * log_error;
    sums_.log10 += std::abs(log_error) * std::numbers::log10e;
    sums_.mae += error;
  }

  DepthMetrics of_one_image() const {
    if (pixels_ == 0) return {};
    DepthMetrics means = sums_;
    for (const auto& [name, value] : DepthMetrics::fields()) means.*value /= double(pixels_);
    const double bias = log_error_ / double(pixels_);
    means.silog = 100 * std::sqrt(std::max(0.0, means.rmse_log - bias * bias));
    means.rmse = std::sqrt(means.rmse);
    means.rmse_log = std::sqrt(means.rmse_log);
    means.images = 1;
    return means;
  }

 private:
  DepthMetrics sums_;
  double log_error_ = 0;
  Index pixels_ = 0;
};

/// Pixel (y, x) of `plane` resized bilinearly to the size of `like`.
inline double resized_value(const Plane& plane, const Plane& like, Index y, Index x) {
  if (plane.height == like.height && plane.width == like.width) return plane(y, x);
  const auto rows = kernels::Blend<double>::of(y, plane.height, like.height);
  const auto columns = kernels::Blend<double>::of(x, plane.width, like.width);
  const auto along = [&](Index row) {
    return std::lerp(double(plane(row, columns.low)), double(plane(row, columns.high)), columns.fraction);
  };
  return std::lerp(along(rows.low), along(rows.high), rows.fraction);
}

}  // namespace detail

/// Scores one image at the truth's resolution. `images` is 0 if the protocol leaves it no pixel.
inline DepthMetrics score_depth(const Plane& predicted, const Plane& truth, const Protocol& protocol) {
  require(!predicted.values.empty(), "score_depth: the prediction is empty");
  const kernels::Span rows = protocol.rows.within(truth.height);
  const kernels::Span columns = protocol.columns.within(truth.width);
  detail::ErrorSums sums;
  for (Index y = rows.begin; y < rows.end; ++y) {
    for (Index x = columns.begin; x < columns.end; ++x) {
      const float metres = truth(y, x);
      if (!is_finite(metres) || metres <= float(protocol.min_depth) || metres >= float(protocol.max_depth)) continue;
      const double guess = detail::resized_value(predicted, truth, y, x);
      sums.add(is_nan(guess) ? protocol.min_depth : std::clamp(guess, protocol.min_depth, protocol.max_depth), metres);
    }
  }
  return sums.of_one_image();
}

}  // namespace graphdepth
