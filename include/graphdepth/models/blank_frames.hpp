#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "graphdepth/vision/image.hpp"

namespace graphdepth::detail {

/// The mean absolute deviation of a sample of 8x8 blocks, in levels of 255. Blocks average a sensor's noise away.
[[gnu::cold]] inline float block_contrast(const ImageView& image) {
  constexpr Index side = 16, block = 8;
  std::array<std::array<float, side * side>, 3> channels{};
  for (Index y = 0; y < side * block; ++y) {
    const auto place = [](Index i, Index pixels) {
      return std::min((2 * (i / block) + 1) * pixels / (2 * side) + i % block, pixels - 1);
    };
    for (Index x = 0; x < side * block; ++x) {
      const auto rgb = image.rgb(place(y, image.height), place(x, image.width));
      for (std::size_t i = 0; i < 3; ++i) channels[i][y / block * side + x / block] += float(rgb[i]) / (block * block);
    }
  }
  float contrast = 0;
  for (const auto& blocks : channels) {
    float mean = 0;
    for (const float value : blocks) mean += value / (side * side);
    for (const float value : blocks) contrast += std::abs(value - mean) / (3 * side * side);
  }
  return contrast;
}

/// A network takes a blank or dark frame for a wall, and is sure of it. This is the least relative error to expect,
/// which bounds the errors on dimmed SUN RGB-D frames. It is zero for an ordinary image.
inline float relative_error_floor(const ImageView& image) {
  const float contrast = block_contrast(image);
  return contrast < 5 ? 0.55F / std::max(contrast, 0.55F) : 0;
}

}  // namespace graphdepth::detail
