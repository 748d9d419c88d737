#pragma once

#include <cmath>
#include <numbers>
#include <optional>
#include <vector>

#include "graphdepth/models/depth_map.hpp"
#include "graphdepth/util/median.hpp"

namespace graphdepth {

/// Scales a drone's map so that level ground lies `flight.altitude` below the camera, and returns the factor. It leaves
/// the map alone if the drone is under 5 m up, or looks less than 20 degrees down: some record a pitch of zero whatever
/// it was.
inline std::optional<double> correct_with_altitude(DepthMap& map, const Flight& flight) {
  constexpr double degree = std::numbers::pi / 180;
  if (!map.focal || flight.altitude < 5 || flight.altitude > 10'000 || std::abs(flight.pitch_degrees + 60) > 40)
    return std::nullopt;
  const double focal = *map.focal;
  const double down = -flight.pitch_degrees * degree;
  std::vector<double> ratios;
  const Index step = ceil_div(std::max(map.height(), map.width()), 64);
  for (Index y = 0; y < map.height(); y += step) {
    // How far a ray of this row falls for each metre of depth.
    const double fall = std::sin(down) + std::cos(down) * (double(y) + 0.5 - double(map.height()) / 2) / focal;
    for (Index x = 0; x < map.width() && fall > std::sin(20 * degree); x += step) {
      if (map.shows_surface(y, x)) ratios.push_back(std::log(flight.altitude / fall / map.depth(y, x)));
    }
  }
  if (ratios.empty()) return std::nullopt;
  const double log_scale = detail::median_of(ratios);
  // The error has three parts: the map's misfit to that plane, the barometer's few metres, and ground that is higher or
  // lower than the take-off point.
  double misfit = 0;
  for (const double ratio : ratios) misfit += std::abs(ratio - log_scale) / double(ratios.size());
  const auto error = float(std::hypot(misfit, 3 / flight.altitude, 0.15));
  const auto scale = float(std::exp(log_scale));
  for (Index y = 0; y < map.height(); ++y) {
    for (Index x = 0; x < map.width(); ++x) {
      if (map.shows_surface(y, x)) map.uncertainty(y, x) = error * (map.depth(y, x) *= scale);
    }
  }
  return scale;
}

}  // namespace graphdepth
