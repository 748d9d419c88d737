#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "graphdepth/vision/image.hpp"
#include "graphdepth/vision/resample.hpp"

namespace graphdepth {

/// An image at another size, anti-aliased.
inline Image thumbnail(const ImageView& image, Index height, Index width) {
  std::vector<float> colours(height * width * 3);
  Resampler(image, {0, 0, double(image.height), double(image.width)}, height, width)
      .write_rows(0, height, colours.data());
  Image small{height, width, std::vector<std::uint8_t>(colours.size())};
  std::ranges::transform(colours, small.pixels.begin(), [](float colour) { return std::uint8_t(std::lrint(colour)); });
  return small;
}

/// Takes the nearest value, so that depth never blends with a hole.
inline FloatImage thumbnail(const FloatImage& source, Index height, Index width) {
  FloatImage small{height, width};
  for (Index y = 0; y < height; ++y) {
    for (Index x = 0; x < width; ++x) {
      small.values.push_back(
          source((2 * y + 1) * source.height / (2 * height), (2 * x + 1) * source.width / (2 * width)));
    }
  }
  return small;
}

}  // namespace graphdepth
