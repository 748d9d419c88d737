#pragma once

#include <algorithm>
#include <cstdint>

#include "graphdepth/vision/image.hpp"
#include "graphdepth/vision/resample.hpp"

namespace graphdepth {
namespace detail {

/// How many lines from one edge inwards are mostly white or black. Steps count pixels.
inline Index blank_lines(const Image& image, Index corner, Index inwards, Index lines, Index along, Index length) {
  const Index limit = lines / 32;
  for (Index line = 0; line < limit; ++line) {
    Index blank = 0;
    for (Index i = 0; i < length; ++i) {
      const std::uint8_t* pixel = &image.pixels[(corner + line * inwards + i * along) * 3];
      const auto [darkest, lightest] = std::minmax({pixel[0], pixel[1], pixel[2]});
      blank += Index{darkest >= 232 || lightest <= 8};
    }
    if (4 * blank < 3 * length) return line;
  }
  return limit;
}

}  // namespace detail

/// The image without the thin white or black frame that registration leaves around it, as in NYU Depth. Only a frame
/// on all four sides counts, so a white sky or a dark floor stays.
inline Region inside_border(const Image& image) {
  const Index height = image.height;
  const Index width = image.width;
  const Index top = detail::blank_lines(image, 0, width, height, 1, width);
  const Index bottom = detail::blank_lines(image, (height - 1) * width, -width, height, 1, width);
  const Index left = detail::blank_lines(image, 0, 1, width, width, height);
  const Index right = detail::blank_lines(image, width - 1, -1, width, width, height);
  if (std::min({top, bottom, left, right}) == 0) return {0, 0, double(height), double(width)};
  constexpr Index ragged = 2;  // a frame's inner edge is not straight
  return {double(top + ragged), double(left + ragged), double(height - top - bottom - 2 * ragged),
          double(width - left - right - 2 * ragged)};
}

}  // namespace graphdepth
