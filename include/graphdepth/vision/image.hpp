#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graphdepth/ops/pixel_format.hpp"
#include "graphdepth/vision/geometry.hpp"

namespace graphdepth {

/// Larger images are refused before they are decoded. A 200-megapixel phone image fits.
inline constexpr Index max_image_pixels = Index{1} << 28;

/// Upright 8-bit pixels that somebody else owns.
struct ImageView {
  const std::uint8_t* pixels = nullptr;
  Index height = 0, width = 0;
  PixelFormat format = PixelFormat::rgb;
  Index row_stride = 0;                ///< In bytes; 0 means that the rows have no gaps.
  std::optional<double> exif_focal{};  ///< In pixels, if the file recorded one.

  Index bytes_per_row() const { return row_stride != 0 ? row_stride : width * bytes_per_pixel(format); }

  std::array<std::uint8_t, 3> rgb(Index y, Index x) const {
    const std::uint8_t* pixel = pixels + y * bytes_per_row() + x * bytes_per_pixel(format);
    return {pixel[channel_offset(format, 0)], pixel[channel_offset(format, 1)], pixel[channel_offset(format, 2)]};
  }
};

/// An upright RGB image.
struct Image {
  Index height = 0, width = 0;
  std::vector<std::uint8_t> pixels{};   ///< [height, width, 3]
  std::optional<double> exif_focal{};   ///< In pixels, if the file recorded one that still describes them.
  std::string focal_note{};             ///< Why the recorded focal length was dropped, or what it took to work it out.
  std::vector<std::string> warnings{};  ///< What else its user should know, such as that it is a panorama.

  operator ImageView() const { return {pixels.data(), height, width, PixelFormat::rgb, 0, exif_focal}; }
};

/// What `read_image` would give but for the pixels.
struct ImageInfo {
  Size size;  ///< Upright.
  std::optional<double> exif_focal{};
  std::string focal_note{};
  std::vector<std::string> warnings{};  ///< Those that the metadata gives.
};

/// One float per pixel, top row first.
struct FloatImage {
  Index height = 0, width = 0;
  std::vector<float> values{};

  float operator()(Index y, Index x) const { return values[y * width + x]; }
  float& operator()(Index y, Index x) { return values[y * width + x]; }
};

}  // namespace graphdepth
