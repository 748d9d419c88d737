#pragma once

#include <optional>
#include <vector>

#include "graphdepth/vision/geometry.hpp"

namespace graphdepth {

/// A smooth map from an image's pixels to points. It is computed on a coarse grid and interpolated, since a table for
/// each pixel would be larger than the image.
class WarpGrid {
 public:
  /// `map` takes a `Point` and gives an optional one.
  WarpGrid(Size size, const auto& map)
      : step_(1 + std::max(size.height, size.width) / 160), columns_(size.width / step_ + 2) {
    for (Index y = 0; y < size.height / step_ + 2; ++y) {
      for (Index x = 0; x < columns_; ++x)
        nodes_.push_back(map(Point{double(x * step_) + 0.5, double(y * step_) + 0.5}));
    }
  }

  /// For the centre of a pixel. It is empty near where the map is.
  std::optional<Point> operator()(Index y, Index x) const {
    const std::optional<Point>* above = &nodes_[y / step_ * columns_ + x / step_];
    return mix(mix(above[0], above[1], x), mix(above[columns_], above[columns_ + 1], x), y);
  }

 private:
  std::optional<Point> mix(const std::optional<Point>& a, const std::optional<Point>& b, Index pixel) const {
    if (!a || !b) return std::nullopt;
    const double weight = double(pixel % step_) / double(step_);
    return Point{a->x + weight * (b->x - a->x), a->y + weight * (b->y - a->y)};
  }

  Index step_, columns_;
  std::vector<std::optional<Point>> nodes_;
};

}  // namespace graphdepth
