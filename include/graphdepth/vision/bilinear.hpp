#pragma once

#include <algorithm>
#include <array>

#include "graphdepth/vision/geometry.hpp"

namespace graphdepth::detail {

/// The four pixels around (y, x), which is measured from an image's corner. Beyond the edge they are the edge's.
struct BilinearTaps {
  std::array<Index, 4> pixels{};
  float down, across;

  BilinearTaps(Size size, double y, double x) {
    const double row = std::clamp(y - 0.5, 0.0, double(size.height - 1));
    const double column = std::clamp(x - 0.5, 0.0, double(size.width - 1));
    down = float(row - double(Index(row)));
    across = float(column - double(Index(column)));
    const Index above = Index(row) * size.width + Index(column);
    const Index below = above + (down > 0 ? size.width : 0);
    const Index next = across > 0 ? 1 : 0;
    pixels = {above, above + next, below, below + next};
  }

  Index nearest() const { return pixels[(down < 0.5F ? 0 : 2) + (across < 0.5F ? 0 : 1)]; }

  /// One channel, whose pixels are `stride` apart.
  float operator()(const float* values, Index stride = 1) const {
    const auto along = [&](std::size_t left) {
      return values[pixels[left] * stride] +
             across * (values[pixels[left + 1] * stride] - values[pixels[left] * stride]);
    };
    return along(0) + down * (along(2) - along(0));
  }
};

inline std::array<float, 3> bilinear_colour(const float* rgb, Size size, double y, double x) {
  const BilinearTaps taps(size, y, x);
  return {taps(rgb, 3), taps(rgb + 1, 3), taps(rgb + 2, 3)};
}

}  // namespace graphdepth::detail
