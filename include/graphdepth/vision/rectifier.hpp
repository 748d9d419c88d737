#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "graphdepth/vision/bilinear.hpp"
#include "graphdepth/vision/calibration.hpp"
#include "graphdepth/vision/resample.hpp"
#include "graphdepth/vision/warp_grid.hpp"

namespace graphdepth {

/// Turns a calibrated camera's images into an upright pinhole camera's with square pixels and the same axis, so depth
/// is the same in both.
class Rectifier {
 public:
  /// A pinhole view stretches without bound, so it stops this far from the axis, across and down.
  static constexpr double max_degrees = 55;

  /// The rectified image has at most about `max_pixels`.
  Rectifier(const Calibration& calibration, double max_pixels)
      : calibration_(calibration),
        camera_(covering_camera(max_pixels)),
        to_rectified_(calibration.size,
                      [&](Point pixel) {
                        return upright_ray(pixel).transform([&](const Ray& ray) { return project(camera_, ray); });
                      }),
        to_original_(camera_.picture, [&](Point pixel) { return original_of(pixel); }) {}

  const Camera& camera() const { return camera_; }

  /// Beyond the original's edge, its edge repeats.
  Image rectify(const ImageView& image) const {
    // Bilinear sampling would alias, so the image is first resized to the rectified resolution.
    const double scale = std::min(1.0, camera_.focal.value_or(0) / std::sqrt(calibration_.fx * calibration_.fy));
    const auto scaled = [&](Index side) { return std::max<Index>(1, std::llround(scale * double(side))); };
    const Size size{scaled(image.height), scaled(image.width)};
    std::vector<float> colours(size.height * size.width * 3);
    Resampler(image, {0, 0, double(image.height), double(image.width)}, size.height, size.width)
        .write_rows(0, size.height, colours.data());
    const double down = double(size.height) / double(image.height);
    const double across = double(size.width) / double(image.width);

    Image rectified{camera_.picture.height, camera_.picture.width};
    rectified.pixels.resize(rectified.height * rectified.width * 3);
    std::uint8_t* next = rectified.pixels.data();
    for (Index y = 0; y < rectified.height; ++y) {
      for (Index x = 0; x < rectified.width; ++x) {
        const Point at = to_original_(y, x).value_or(Point{});
        for (const float colour : detail::bilinear_colour(colours.data(), size, at.y * down, at.x * across))
          *next++ = std::uint8_t(std::lrint(colour));
      }
    }
    return rectified;
  }

  /// Where a pixel of the original lies in the rectified image, if it does.
  std::optional<Point> rectified_of(Index y, Index x) const {
    const std::optional<Point> at = to_rectified_(y, x);
    const bool inside = at && at->x >= 0 && at->y >= 0 && at->x <= double(camera_.picture.width) &&
                        at->y <= double(camera_.picture.height);
    return inside ? at : std::nullopt;
  }

 private:
  std::optional<Ray> upright_ray(Point pixel) const {
    return calibration_.unproject(pixel).transform(calibration_.to_upright());
  }

  /// Rays beyond the widest one are pulled in, since the polynomial may fold them back into the image.
  Point original_of(Point pixel) const {
    const Ray ray = calibration_.from_upright()(ray_through(camera_, pixel));
    const double scale = max_radius_ / std::max(max_radius_, std::hypot(ray.x, ray.y));
    return calibration_.project({scale * ray.x, scale * ray.y});
  }

  /// Also sets `max_radius_`.
  Camera covering_camera(double max_pixels) {
    calibration_.check();
    const double limit = std::tan(max_degrees * std::numbers::pi / 180);
    Box bounds;
    constexpr int steps = 64;
    for (int row = 0; row <= steps; ++row) {
      for (int column = 0; column <= steps; ++column) {
        const std::optional<Ray> ray = upright_ray(
            {double(calibration_.size.width * column) / steps, double(calibration_.size.height * row) / steps});
        if (!ray) continue;
        max_radius_ = std::max(max_radius_, std::hypot(ray->x, ray->y));
        const double x = std::clamp(ray->x, -limit, limit);
        const double y = std::clamp(ray->y, -limit, limit);
        bounds = {std::min(bounds.left, x), std::min(bounds.top, y), std::max(bounds.right, x),
                  std::max(bounds.bottom, y)};
      }
    }
    require(bounds.has_area(), "no lens has this distortion: it cannot be undone anywhere in the image");
    const double focal = std::min(std::sqrt(calibration_.fx * calibration_.fy),
                                  std::sqrt(max_pixels / (bounds.width() * bounds.height())));
    const auto pixels = [&](double span) { return std::max<Index>(1, std::llround(focal * span)); };
    return {{pixels(bounds.height()), pixels(bounds.width())}, focal, Point{-focal * bounds.left, -focal * bounds.top}};
  }

  Calibration calibration_;
  double max_radius_ = 0;
  Camera camera_;
  WarpGrid to_rectified_, to_original_;
};

}  // namespace graphdepth
