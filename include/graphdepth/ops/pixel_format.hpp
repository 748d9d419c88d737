#pragma once

#include <cstdint>

#include "graphdepth/core/config.hpp"

namespace graphdepth {

/// The bytes of one pixel, in memory order. Alpha is ignored.
enum class PixelFormat : std::uint8_t { rgb, bgr, rgba, bgra, grey };

GRAPHDEPTH_HOST_DEVICE constexpr Index bytes_per_pixel(PixelFormat format) {
  return format == PixelFormat::grey ? 1 : format == PixelFormat::rgb || format == PixelFormat::bgr ? 3 : 4;
}

/// Where a pixel keeps red (0), green (1) or blue (2).
GRAPHDEPTH_HOST_DEVICE constexpr Index channel_offset(PixelFormat format, Index channel) {
  if (format == PixelFormat::grey) return 0;
  return format == PixelFormat::bgr || format == PixelFormat::bgra ? 2 - channel : channel;
}

/// Turns a byte of red, green or blue into a network's input: byte * scale + shift.
struct ColourScale {
  float scale[3] = {1, 1, 1};
  float shift[3] = {0, 0, 0};
};

/// The mean and standard deviation that ImageNet encoders were trained with.
inline constexpr ColourScale imagenet_colours{{1 / (255 * 0.229F), 1 / (255 * 0.224F), 1 / (255 * 0.225F)},
                                              {-0.485F / 0.229F, -0.456F / 0.224F, -0.406F / 0.225F}};

}  // namespace graphdepth
