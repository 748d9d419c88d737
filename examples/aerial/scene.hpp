#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <graphdepth/core/random.hpp>
#include <graphdepth/vision/image.hpp>
#include <limits>
#include <vector>

namespace graphdepth::aerial {

/// Metres east, south and up.
using Vector = std::array<double, 3>;

inline Vector along(const Vector& start, const Vector& direction, double distance) {
  return {start[0] + direction[0] * distance, start[1] + direction[1] * distance, start[2] + direction[2] * distance};
}

/// Hills and flat-roofed buildings under a camera that looks straight down. Height shows in the colours of ground and
/// roofs and in the shadows, so one image is enough to tell depth, which is not so of real cities.
class Scene {
 public:
  static constexpr double altitude = 520, ground_width = 150;

  explicit Scene(Random random) : grain_(random.fork(0)), base_(random.uniform(8, 22)) {
    for (Wave& wave : waves_)
      wave = {random.uniform(-0.05, 0.05), random.uniform(-0.05, 0.05), random.uniform(0, 6.3), random.uniform(1, 4)};
    for (Index count = 5 + random.below(6); count > 0; --count) {
      const double x = random.uniform(-80, 60);
      const double y = random.uniform(-45, 25);
      buildings_.push_back(
          {{x, y, -20},
           {x + random.uniform(12, 30), y + random.uniform(12, 25), ground(x, y) + random.uniform(6, 45)}});
    }
  }

  /// In pixels, for an image of this width.
  static double focal(Index width) { return double(width) * altitude / ground_width; }

  void render(Image& image, FloatImage& depth) const {
    const Vector camera{0, 0, altitude};
    Random grain = grain_;
    for (Index y = 0; y < image.height; ++y) {
      for (Index x = 0; x < image.width; ++x) {
        // One unit down for each unit along, so a hit's distance is its depth.
        const Vector ray{(double(x) + 0.5 - double(image.width) / 2) / focal(image.width),
                         (double(y) + 0.5 - double(image.height) / 2) / focal(image.width), -1};
        const double to_ground = distance_to_ground(camera, ray);
        const double z = std::min(to_ground, distance_to_building(camera, ray));
        const Vector point = along(camera, ray, z);
        const Vector colour = z < to_ground ? along({190, 80, 60}, {-1.6, 1.2, 2.4}, point[2])
                                            : along({50, 110, 50}, {4, 1.8, 2.4}, point[2]);
        const double light = lighting(point, z < to_ground) * grain.uniform(0.92, 1.08);
        for (const double channel : colour)
          image.pixels.push_back(std::uint8_t(std::clamp(channel * light, 0.0, 255.0)));
        depth.values.push_back(float(z));
      }
    }
  }

 private:
  struct Wave {
    double east, south, phase, height;
  };
  struct Box {
    Vector low, high;
  };

  double ground(double x, double y) const {
    double height = base_;
    for (const Wave& wave : waves_) height += wave.height * std::sin(wave.east * x + wave.south * y + wave.phase);
    return height;
  }

  /// Slopes are gentle and rays steep, so each round gains about a digit.
  double distance_to_ground(const Vector& start, const Vector& ray) const {
    double distance = altitude;
    for (int round = 0; round < 7; ++round) {
      const Vector point = along(start, ray, distance);
      distance = start[2] - ground(point[0], point[1]);
    }
    return distance;
  }

  double distance_to_building(const Vector& start, const Vector& ray) const {
    double nearest = std::numeric_limits<double>::infinity();
    for (const auto& [low, high] : buildings_) {
      double enters = 0;
      double leaves = nearest;
      for (int axis = 0; axis < 3; ++axis) {
        const double slope = ray[axis] == 0 ? 1e-12 : ray[axis];
        const auto [first, last] = std::minmax({(low[axis] - start[axis]) / slope, (high[axis] - start[axis]) / slope});
        enters = std::max(enters, first);
        leaves = std::min(leaves, last);
      }
      if (enters < leaves) nearest = enters;
    }
    return nearest;
  }

  double lighting(const Vector& point, bool is_building) const {
    constexpr Vector to_sun{0.3, -0.2, 1};
    if (std::isfinite(distance_to_building(along(point, to_sun, 0.01), to_sun))) return 0.6;
    const Vector sunward = along(point, to_sun, 1);
    return is_building ? 1 : 1 + ground(point[0], point[1]) - ground(sunward[0], sunward[1]);
  }

  Random grain_;
  double base_;
  std::array<Wave, 4> waves_{};
  std::vector<Box> buildings_;
};

}  // namespace graphdepth::aerial
