#pragma once

#include <array>
#include <optional>

#include "graphdepth/vision/geometry.hpp"

namespace graphdepth {

/// A pinhole camera, in the pixels of one image.
struct Camera {
  Size picture;
  std::optional<double> focal{};           ///< In pixels.
  std::optional<Point> principal_point{};  ///< The picture's centre, unless given.

  Point centre() const {
    return principal_point.value_or(Point{double(picture.width) / 2, double(picture.height) / 2});
  }

  /// Whether the left, top, right and bottom of the picture may have cut a box short.
  std::array<bool, 4> cuts(const Box& box) const {
    const double margin = 0.5 + 0.002 * double(std::max(picture.height, picture.width));
    const double right = double(picture.width) - margin;
    const double bottom = double(picture.height) - margin;
    return {box.left < margin, box.top < margin, right < box.right, bottom < box.bottom};
  }
  bool shows_whole(const Box& box) const { return cuts(box) == std::array<bool, 4>{}; }
};

}  // namespace graphdepth
