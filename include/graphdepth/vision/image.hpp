#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graphdepth/core/error.hpp"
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
  /// In bytes; 0 means that the rows have no gaps. It is negative for a bottom-up buffer, and `pixels` is still the top
  /// row.
  Index row_stride = 0;
  std::optional<double> exif_focal{};  ///< In pixels, if the file recorded one.
  YuvEncoding encoding = YuvEncoding::bt601;
  /// NV12's second plane, or I420's U and V. Null means that a plane follows the one before it.
  std::array<const std::uint8_t*, 2> chroma{};
  Index chroma_stride = 0;  ///< 0 means the first plane's stride for NV12, and half of it for I420.

  struct Plane {
    const std::uint8_t* top;
    Index rows, row_bytes, stride;
  };

  Index bytes_per_row() const { return row_stride != 0 ? row_stride : width * bytes_per_pixel(format); }

  [[gnu::noinline]] Plane plane(int number) const {
    if (number == 0) return {pixels, height, width * bytes_per_pixel(format), bytes_per_row()};
    const Index samples = format == PixelFormat::nv12 ? 2 : 1;
    const Index half_stride = (bytes_per_row() + (row_stride < 0 ? -1 : 1)) / 2;
    const Index stride = chroma_stride != 0 ? chroma_stride : samples * half_stride;
    const Index rows = ceil_div(height, 2);
    const std::uint8_t* top = chroma[0] != nullptr ? chroma[0] : pixels + height * bytes_per_row();
    if (number == 2) top = chroma[1] != nullptr ? chroma[1] : top + rows * stride;
    return {top, rows, samples * ceil_div(width, 2), stride};
  }

  std::array<std::uint8_t, 3> rgb(Index y, Index x) const {
    if (is_yuv(format)) return converted(y, x);
    const auto channel = [&](int i) { return pixels[y * bytes_per_row() + ChannelLayout::of(format, i).byte(x)]; };
    return {channel(0), channel(1), channel(2)};
  }

  /// Refuses a view that cannot describe a buffer.
  [[gnu::cold, gnu::noinline]] void check() const {
    require(pixels != nullptr && height > 0 && width > 0, "the image is empty");
    require(height <= max_image_pixels / width, "an image of ", width, " by ", height, " is over the limit of ",
            max_image_pixels, " pixels");
    require(format <= PixelFormat::yuyv && encoding <= YuvEncoding::bt709_full,
            "the image's pixel format or YUV encoding is unknown");
    require(format != PixelFormat::yuyv || width % 2 == 0, "a YUYV image has an even width, not ", width);
    constexpr Index max_stride = Index{1} << 32;
    for (const Index stride : {row_stride, chroma_stride})
      require(-max_stride < stride && stride < max_stride, "a row stride of ", stride, " bytes is over the limit");
    for (int i = 0; i < plane_count(format); ++i) {
      require(i == 0 || chroma[i - 1] != nullptr || (row_stride >= 0 && chroma_stride >= 0),
              "a bottom-up NV12 or I420 image needs the top row of each chroma plane");
      const Plane own = plane(i);
      require(own.stride >= own.row_bytes || -own.stride >= own.row_bytes, "a row stride of ", own.stride,
              " bytes is too short for ", width, " pixels");
    }
  }

 private:
  [[gnu::noinline]] std::array<std::uint8_t, 3> converted(Index y, Index x) const {
    std::array<float, 3> channels{};
    for (int i = 0; i < 3; ++i) {
      const ChannelLayout layout = ChannelLayout::of(format, i);
      const Plane own = plane(layout.plane);
      channels[i] = own.top[layout.row(y) * own.stride + layout.byte(x)];
    }
    yuv_to_rgb(encoding, channels.data());
    const auto rounded = [&](int i) { return static_cast<std::uint8_t>(__builtin_lrintf(channels[i])); };
    return {rounded(0), rounded(1), rounded(2)};
  }
};

/// Where a drone's camera was, as its XMP says.
struct Flight {
  double altitude;       ///< Metres above the take-off point.
  double pitch_degrees;  ///< -90 is straight down.
};

/// An upright RGB image.
struct Image {
  Index height = 0, width = 0;
  std::vector<std::uint8_t> pixels{};   ///< [height, width, 3]
  std::optional<double> exif_focal{};   ///< In pixels, if the file recorded one that still describes them.
  std::string focal_note{};             ///< Why the recorded focal length was dropped, or what it took to work it out.
  std::vector<std::string> warnings{};  ///< What else its user should know, such as that it is a panorama.
  std::optional<Flight> flight{};

  operator ImageView() const { return {pixels.data(), height, width, PixelFormat::rgb, 0, exif_focal}; }
};

/// What `read_image` would give but for the pixels.
struct ImageInfo {
  Size size;  ///< Upright.
  std::optional<double> exif_focal{};
  std::string focal_note{};
  std::vector<std::string> warnings{};  ///< Those that the metadata gives.
  std::optional<Flight> flight{};
};

/// One float per pixel, top row first.
struct FloatImage {
  Index height = 0, width = 0;
  std::vector<float> values{};

  float operator()(Index y, Index x) const { return values[y * width + x]; }
  float& operator()(Index y, Index x) { return values[y * width + x]; }
};

}  // namespace graphdepth
