#pragma once

#include <cstdint>

#include "graphdepth/core/config.hpp"

namespace graphdepth {

/// The first five name the bytes of one pixel, in memory order. Alpha is ignored.
enum class PixelFormat : std::uint8_t {
  rgb,
  bgr,
  rgba,
  bgra,
  grey,
  nv12,  ///< A plane of Y, and one of U and V in turn at half the height and width.
  i420,  ///< A plane of Y, then one of U and one of V at half the height and width.
  yuyv,  ///< Y, U, Y and V for each pair of pixels.
};

/// How Y, U and V encode colour. Y spans 16 to 235 unless the range is full.
enum class YuvEncoding : std::uint8_t { bt601, bt709, bt601_full, bt709_full };

GRAPHDEPTH_HOST_DEVICE constexpr bool is_yuv(PixelFormat format) { return format >= PixelFormat::nv12; }

GRAPHDEPTH_HOST_DEVICE constexpr int plane_count(PixelFormat format) {
  return format == PixelFormat::nv12 ? 2 : format == PixelFormat::i420 ? 3 : 1;
}

/// In the first plane.
GRAPHDEPTH_HOST_DEVICE constexpr Index bytes_per_pixel(PixelFormat format) {
  if (format >= PixelFormat::grey) return format == PixelFormat::yuyv ? 2 : 1;
  return format == PixelFormat::rgb || format == PixelFormat::bgr ? 3 : 4;
}

/// Where a format keeps one of red, green and blue, or of Y, U and V.
struct ChannelLayout {
  int plane, offset, step;
  int column_shift;  ///< 1 if two columns share a sample.

  GRAPHDEPTH_HOST_DEVICE static constexpr ChannelLayout of(PixelFormat format, int channel) {
    const auto pixel = static_cast<int>(bytes_per_pixel(format));
    if (format == PixelFormat::grey || (is_yuv(format) && channel == 0)) return {0, 0, pixel, 0};
    if (format == PixelFormat::nv12) return {1, channel - 1, 2, 1};
    if (format == PixelFormat::i420) return {channel, 0, 1, 1};
    if (format == PixelFormat::yuyv) return {0, 2 * channel - 1, 4, 1};
    return {0, format == PixelFormat::bgr || format == PixelFormat::bgra ? 2 - channel : channel, pixel, 0};
  }

  /// The plane's row for an image's row.
  GRAPHDEPTH_HOST_DEVICE constexpr Index row(Index y) const { return plane == 0 ? y : y >> 1; }
  GRAPHDEPTH_HOST_DEVICE constexpr Index byte(Index x) const { return (x >> column_shift) * step + offset; }
};

/// Turns Y, U and V into red, green and blue in place, all from 0 to 255.
GRAPHDEPTH_HOST_DEVICE constexpr void yuv_to_rgb(YuvEncoding encoding, float* channels) {
  const bool is_709 = encoding == YuvEncoding::bt709 || encoding == YuvEncoding::bt709_full;
  const bool is_full = encoding >= YuvEncoding::bt601_full;
  const float kr = is_709 ? 0.2126F : 0.299F;
  const float kb = is_709 ? 0.0722F : 0.114F;
  const float luma = is_full ? channels[0] : (channels[0] - 16) * (255.F / 219);
  const float chroma_scale = is_full ? 2 : 2 * 255.F / 224;
  const float blue = (channels[1] - 128) * chroma_scale * (1 - kb);
  const float red = (channels[2] - 128) * chroma_scale * (1 - kr);
  const float rgb[3] = {luma + red, luma - (kr * red + kb * blue) / (1 - kr - kb), luma + blue};
  for (int i = 0; i < 3; ++i) channels[i] = rgb[i] < 0 ? 0 : rgb[i] > 255 ? 255 : rgb[i];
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
