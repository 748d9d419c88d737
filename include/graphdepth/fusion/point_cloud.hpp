#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "graphdepth/models/depth_map.hpp"
#include "graphdepth/vision/calibration.hpp"
#include "graphdepth/vision/warp_grid.hpp"

namespace graphdepth {

/// The camera is at the origin, and x is to its right.
enum class Axes : std::uint8_t {
  opengl,  ///< y is up and the camera looks along -z, as viewers expect.
  opencv,  ///< y is down and the camera looks along z.
};

struct CloudOptions {
  Axes axes = Axes::opengl;
  bool keep_flying_pixels = false;  ///< Those that hang between a near surface and a far one at a depth edge.
};

struct PointCloud {
  struct Vertex {
    float x, y, z;      ///< In metres.
    float uncertainty;  ///< Of its depth.
    std::array<std::uint8_t, 3> rgb;
  };

  std::vector<Vertex> vertices;
  Axes axes = Axes::opengl;
};

namespace detail {

/// A pixel flies if its inverse depth is well inside the range of eight others around it, unless they are on one plane.
class FlyingPixels {
 public:
  explicit FlyingPixels(const FloatImage& depth)
      : near_(depth), radius_(std::max<Index>(1, std::llround(0.02 * std::sqrt(double(depth.values.size()))))) {
    for (float& value : near_.values) value = value > 0 ? 1 / value : 0;
  }

  bool contains(Index y, Index x) const {
    const float own = near_(y, x);
    const auto around = [&](int i) {
      return near_(std::clamp<Index>(y + (i / 3 - 1) * radius_, 0, near_.height - 1),
                   std::clamp<Index>(x + (i % 3 - 1) * radius_, 0, near_.width - 1));
    };
    float low = own;
    float high = own;
    for (int i = 0; i < 9; ++i) {
      low = std::min(low, around(i));
      high = std::max(high, around(i));
    }
    const float step = high - low;
    if (step < 0.18F * own || std::min(own - low, high - own) < 0.12F * step) return false;
    // Inverse depth is linear across a plane, such as a road at a grazing angle, and levels off beside an edge.
    for (int i = 0; i < 9; ++i) {
      const Index row = y + 3 * (i / 3 - 1) * radius_;
      const Index column = x + 3 * (i % 3 - 1) * radius_;
      if (row < 0 || column < 0 || row >= near_.height || column >= near_.width) continue;
      if (std::abs(near_(row, column) - own - 3 * (around(i) - own)) > 0.4F * step) return true;
    }
    return false;
  }

 private:
  FloatImage near_;
  Index radius_;
};

}  // namespace detail

/// A vertex for each pixel that shows a surface, in the upright camera's axes.
inline PointCloud point_cloud(const ImageView& image, const DepthMap& map, const Calibration& camera,
                              const CloudOptions& options = {}) {
  map.require_matches(image);
  camera.check();
  const Calibration own = camera.resized({image.height, image.width});
  const WarpGrid rays(own.size, [&](Point pixel) {
    return own.unproject(pixel).transform(own.to_upright()).transform([](const Ray& ray) {
      return Point{ray.x, ray.y};
    });
  });
  const detail::FlyingPixels flying(map.depth);
  const float sign = options.axes == Axes::opencv ? 1 : -1;
  PointCloud cloud{{}, options.axes};
  cloud.vertices.reserve(map.depth.values.size());
  for (Index y = 0; y < image.height; ++y) {
    for (Index x = 0; x < image.width; ++x) {
      const std::optional<Point> ray = rays(y, x);
      if (!ray || !map.shows_surface(y, x) || (!options.keep_flying_pixels && flying.contains(y, x))) continue;
      const float z = map.depth(y, x);
      cloud.vertices.push_back(
          {float(ray->x * z), sign * float(ray->y * z), sign * z, map.uncertainty(y, x), image.rgb(y, x)});
    }
  }
  return cloud;
}

/// For a pinhole camera whose principal point is the image's centre, such as `*map.focal`.
inline PointCloud point_cloud(const ImageView& image, const DepthMap& map, FocalLength focal,
                              const CloudOptions& options = {}) {
  const Size size{image.height, image.width};
  const double pixels = focal.pixels(size);
  return point_cloud(image, map, {size, pixels, pixels, double(size.width - 1) / 2, double(size.height - 1) / 2},
                     options);
}

}  // namespace graphdepth
