#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "graphdepth/fusion/band_matrix.hpp"
#include "graphdepth/vision/rotation.hpp"

namespace graphdepth::detail {

/// A point's rays in two frames, and its depth in the first.
struct Track {
  Ray before, now;
  double depth;
};

/// The small rigid motion of a scene past a camera, from the motion field (Longuet-Higgins and Prazdny, 1980).
class EgoMotion {
 public:
  /// By reweighted least squares, in which a track that is off by `tolerance` counts half.
  EgoMotion(std::span<const Track> tracks, double tolerance) {
    // People who pass a fixed camera would drag the fit a little on every frame.
    const auto is_still = [&](const Track& track) { return error(track) < tolerance / 2; };
    if (2 * std::ranges::count_if(tracks, is_still) > std::ssize(tracks)) return;
    for (const double slack : {32, 16, 8, 4, 2, 1, 1}) {
      BandMatrix normal(unknowns, unknowns - 1);
      std::vector<double> right(unknowns);
      for (Index i = 0; i < unknowns; ++i) normal[i, i] = 1e-3;
      for (const Track& track : tracks) {
        const double weight = 1 / (1 + std::pow(error(track) / (slack * tolerance), 2));
        for (const auto& [row, flow] : equations(track)) {
          for (Index i = 0; i < unknowns; ++i) {
            right[i] += weight * row[i] * flow;
            for (Index j = i; j < unknowns; ++j) normal[i, j] += weight * row[i] * row[j];
          }
        }
      }
      twist_ = BandCholesky(std::move(normal)).solve(std::move(right));
    }
  }

  /// How far the track is from where the motion takes it, in x / z and y / z.
  double error(const Track& track) const {
    double squares = 0;
    for (const auto& [row, flow] : equations(track))
      squares += std::pow(flow - std::inner_product(row.begin(), row.end(), twist_.begin(), 0.0), 2);
    return std::sqrt(squares);
  }

  double depth_after(const Track& track) const {
    const double x = (track.before.x + track.now.x) / 2;
    const double y = (track.before.y + track.now.y) / 2;
    return twist_[2] + track.depth * (1 + twist_[3] * y - twist_[4] * x);
  }

 private:
  static constexpr Index unknowns = 6;

  struct Equation {
    std::array<double, unknowns> row;
    double flow;
  };

  /// At the middle of the track, which makes them exact to second order.
  static std::array<Equation, 2> equations(const Track& track) {
    const double x = (track.before.x + track.now.x) / 2;
    const double y = (track.before.y + track.now.y) / 2;
    const double near = 1 / track.depth;
    return {{{{near, 0, -x * near, -x * y, 1 + x * x, -y}, track.now.x - track.before.x},
             {{0, near, -y * near, -1 - y * y, x * y, x}, track.now.y - track.before.y}}};
  }

  std::vector<double> twist_ = std::vector<double>(unknowns);  ///< The translation, then the rotation.
};

}  // namespace graphdepth::detail
