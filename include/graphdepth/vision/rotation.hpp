#pragma once

#include <array>
#include <cmath>

#include "graphdepth/vision/camera.hpp"

namespace graphdepth {

/// A direction in OpenCV's axes: x right, y down and z forward.
struct Ray {
  double x = 0, y = 0, z = 1;
};

/// With z = 1. Both of these need the camera's focal length.
inline Ray ray_through(const Camera& camera, Point pixel) {
  const double fx = camera.focal.value_or(0);
  return {(pixel.x - camera.centre().x) / fx, (pixel.y - camera.centre().y) / (fx * camera.aspect_ratio)};
}

inline Point project(const Camera& camera, const Ray& ray) {
  const double scale = camera.focal.value_or(0) / ray.z;
  return {camera.centre().x + scale * ray.x, camera.centre().y + scale * camera.aspect_ratio * ray.y};
}

/// Takes a rotated camera's rays to the original camera's axes.
struct Rotation {
  Ray right{1, 0, 0}, down{0, 1, 0}, forward{0, 0, 1};

  /// Pans and tilts to look along `target`, and then rolls.
  static Rotation towards(const Ray& target, double roll) {
    const double pan = std::atan2(target.x, target.z);
    const double tilt = std::atan2(target.y, std::hypot(target.x, target.z));
    const Rotation aimed{{std::cos(pan), 0, -std::sin(pan)},
                         {-std::sin(tilt) * std::sin(pan), std::cos(tilt), -std::sin(tilt) * std::cos(pan)},
                         {std::cos(tilt) * std::sin(pan), std::sin(tilt), std::cos(tilt) * std::cos(pan)}};
    return {aimed({std::cos(roll), std::sin(roll), 0}), aimed({-std::sin(roll), std::cos(roll), 0}), aimed.forward};
  }

  Ray operator()(const Ray& ray) const {
    return {ray.x * right.x + ray.y * down.x + ray.z * forward.x, ray.x * right.y + ray.y * down.y + ray.z * forward.y,
            ray.x * right.z + ray.y * down.z + ray.z * forward.z};
  }
};

}  // namespace graphdepth
