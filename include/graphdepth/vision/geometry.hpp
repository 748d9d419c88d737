#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "graphdepth/core/error.hpp"
#include "graphdepth/core/scalar.hpp"

namespace graphdepth {

struct Size {
  Index height = 0, width = 0;

  double area() const { return double(height) * double(width); }
  double diagonal() const { return std::hypot(double(height), double(width)); }
  bool operator==(const Size&) const = default;
};

/// In pixels, from the top left corner of an image.
struct Point {
  double x = 0, y = 0;

  bool operator==(const Point&) const = default;
};

/// In pixels from the image's top left corner.
struct Box {
  double left = 0, top = 0, right = 0, bottom = 0;

  double width() const { return right - left; }
  double height() const { return bottom - top; }
  bool has_area() const { return is_finite(width() + height()) && width() > 0 && height() > 0; }

  Box clipped_to(Size image) const {
    return {std::max(left, 0.0), std::max(top, 0.0), std::min(right, double(image.width)),
            std::min(bottom, double(image.height))};
  }

  friend std::string to_string(const Box& box) {
    return text("left ", box.left, ", top ", box.top, ", right ", box.right, ", bottom ", box.bottom);
  }
};

namespace detail {

/// To within the rounding of each side to whole pixels, or 0.5%: ScanNet's colour and depth differ by 0.4%.
inline bool has_same_aspect(Size a, Size b) {
  const Index mismatch = std::abs(a.height * b.width - a.width * b.height);
  return mismatch <= std::max({a.height + a.width, b.height + b.width, a.width * b.height / 200});
}

}  // namespace detail
}  // namespace graphdepth
