#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <optional>

#include "graphdepth/vision/rotation.hpp"

namespace graphdepth {

enum class DistortionModel : std::uint8_t {
  radial_tangential,  ///< k1, k2, p1, p2, k3, k4, k5, k6: OpenCV's default, and ROS's `plumb_bob` and
                      ///< `rational_polynomial`
  equidistant,        ///< k1 to k4: `cv::fisheye`
};

/// A camera as OpenCV calibrates it, so pixels' centres are at whole numbers.
struct Calibration {
  Size size;  ///< Of the images that it was calibrated on.
  double fx = 0, fy = 0, cx = 0, cy = 0;
  std::array<double, 8> distortion{};
  DistortionModel model = DistortionModel::radial_tangential;
  double roll_degrees = 0;  ///< The mounting: how far an image must turn clockwise to be upright.

  void check() const {
    require(size.height > 0 && size.width > 0, "a calibration needs the size of its images");
    for (const double focal : {fx, fy}) {
      // A fisheye's focal length spans far more degrees than a pinhole's.
      FocalLength(model == DistortionModel::equidistant ? 2 * focal : focal).pixels(size);
    }
    require(cx > 0 && cy > 0 && cx < double(size.width) && cy < double(size.height), "the principal point (", cx, ", ",
            cy, ") is outside the calibration's image of ", size.width, "x", size.height);
    require(is_finite(roll_degrees) && std::ranges::all_of(distortion, [](double k) { return is_finite(k); }),
            "a calibration's distortion and roll must be finite");
  }

  /// For the same view at another resolution.
  Calibration resized(Size image) const {
    const double across = double(image.width) / double(size.width);
    const double down = double(image.height) / double(size.height);
    require(std::abs(across / down - 1) < 0.01, "the image is ", image.width, "x", image.height,
            " but the camera was calibrated at ", size.width, "x", size.height, ", which is another shape");
    return {image,      fx * across, fy * down,   (cx + 0.5) * across - 0.5, (cy + 0.5) * down - 0.5,
            distortion, model,       roll_degrees};
  }

  /// Where a ray with z = 1 lands, from the image's top left corner.
  Point project(const Ray& ray) const {
    const auto [x, y] = distorted({ray.x, ray.y});
    return {fx * x + cx + 0.5, fy * y + cy + 0.5};
  }

  /// The inverse, by Newton's method. There is none where the polynomial folds back, or 90 degrees from the axis.
  std::optional<Ray> unproject(Point pixel) const {
    const Point target{(pixel.x - 0.5 - cx) / fx, (pixel.y - 0.5 - cy) / fy};
    constexpr double step = 1e-6;
    Point ray;  // From the axis, so as to stay on the near side of any fold.
    for (int iteration = 0; iteration < 40; ++iteration) {
      const Point at = distorted(ray);
      const Point miss{target.x - at.x, target.y - at.y};
      const Point right = distorted({ray.x + step, ray.y});
      const Point down = distorted({ray.x, ray.y + step});
      const double determinant = (right.x - at.x) * (down.y - at.y) - (down.x - at.x) * (right.y - at.y);
      if (determinant <= 0 || right.x <= at.x || std::hypot(ray.x, ray.y) > 100) break;
      if (std::hypot(miss.x, miss.y) < 1e-9) return Ray{ray.x, ray.y};
      const Point move{(miss.x * (down.y - at.y) - miss.y * (down.x - at.x)) * step / determinant,
                       (miss.y * (right.x - at.x) - miss.x * (right.y - at.y)) * step / determinant};
      const double damping = std::min(1.0, (0.3 + 0.3 * std::hypot(ray.x, ray.y)) / std::hypot(move.x, move.y));
      ray = {ray.x + damping * move.x, ray.y + damping * move.y};
    }
    return std::nullopt;
  }

  /// Takes the camera's rays to the upright camera's axes.
  Rotation to_upright() const { return Rotation::towards({}, roll_degrees * std::numbers::pi / 180); }
  Rotation from_upright() const { return Rotation::towards({}, -roll_degrees * std::numbers::pi / 180); }

  bool operator==(const Calibration&) const = default;

 private:
  Point distorted(Point ray) const {
    const auto [x, y] = ray;
    const double r2 = x * x + y * y;
    const auto& k = distortion;
    if (model == DistortionModel::equidistant) {
      if (r2 == 0) return ray;
      const double angle = std::atan(std::sqrt(r2));
      const double a2 = angle * angle;
      const double scale = angle * (1 + a2 * (k[0] + a2 * (k[1] + a2 * (k[2] + a2 * k[3])))) / std::sqrt(r2);
      return {scale * x, scale * y};
    }
    const double radial = (1 + r2 * (k[0] + r2 * (k[1] + r2 * k[4]))) / (1 + r2 * (k[5] + r2 * (k[6] + r2 * k[7])));
    return {x * radial + 2 * k[2] * x * y + k[3] * (r2 + 2 * x * x),
            y * radial + k[2] * (r2 + 2 * y * y) + 2 * k[3] * x * y};
  }
};

}  // namespace graphdepth
