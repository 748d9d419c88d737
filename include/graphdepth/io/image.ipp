#pragma once

#include <cstdint>
#include <cstring>

#include "graphdepth/io/decode.hpp"
#include "graphdepth/io/image.hpp"
#include "graphdepth/io/metadata.hpp"

namespace graphdepth {
namespace detail {

GRAPHDEPTH_COMPILED std::shared_ptr<const void> decode_samples(std::string_view file, int channels, int bytes) {
  return decode_png(file, image_header(file), channels, bytes);
}

/// Packs RGBA into RGB in the same buffer, four pixels at a time.
inline void drop_alpha(std::uint8_t* samples, Index pixels) {
  const auto pack_pair = [&](Index first) {
    std::uint64_t pair = 0;
    std::memcpy(&pair, samples + 4 * first, 8);
    pair = (pair & 0xffffff) | (pair >> 8 & 0xffffff000000);
    std::memcpy(samples + 3 * first, &pair, 8);
  };
  Index pixel = 0;
  for (; pixel + 4 <= pixels; pixel += 4) {
    pack_pair(pixel);
    pack_pair(pixel + 2);
  }
  for (; pixel < pixels; ++pixel) std::memmove(samples + 3 * pixel, samples + 4 * pixel, 3);
}

/// 8-bit RGB rows as they are stored.
inline std::shared_ptr<void> decode_rgb(std::string_view file, const ImageHeader& header,
                                        std::vector<std::string>& warnings) {
  const Index pixels = header.height * header.width;
  if (file.starts_with(jpeg::signature)) {
    std::shared_ptr<void> samples = decode_jpeg_to_rgba(file, header, warnings);
    drop_alpha(static_cast<std::uint8_t*>(samples.get()), pixels);
    return samples;
  }
  if (header.bits != 16) return decode_png(file, header, 3, 1);
  std::shared_ptr<void> samples = decode_png(file, header, 3, 2);
  const std::span deep(static_cast<const std::uint16_t*>(samples.get()), 3 * pixels);
  const int bits = bits_in_use(deep, header.significant_bits);
  if (bits < 16)
    warnings.push_back(text("its 16-bit samples are all below ", 1 << bits, ", so they are read as ", bits, "-bit"));
  auto* bytes = static_cast<std::uint8_t*>(samples.get());
  for (const std::uint16_t sample : deep) *bytes++ = static_cast<std::uint8_t>(sample >> (bits - 8));
  return samples;
}

/// Stored RGB rows, mirrored and rotated as an EXIF orientation says.
inline std::vector<std::uint8_t> upright(const std::uint8_t* stored, Index height, Index width, int orientation) {
  std::vector<std::uint8_t> pixels;
  pixels.reserve(height * width * 3);
  system::prefer_large_pages(pixels.data(), pixels.capacity());
  if (orientation == 1) {
    pixels.assign(stored, stored + height * width * 3);
    return pixels;
  }
  const bool transposed = orientation >= 5;
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  pixels.resize(height * width * 3);
  for (Index row = 0; row < height; ++row) {
    const Index y = from_bottom ? height - 1 - row : row;
    for (Index column = 0; column < width; ++column) {
      const Index x = from_right ? width - 1 - column : column;
      const Index pixel = transposed ? x * height + y : y * width + x;
      std::memcpy(&pixels[pixel * 3], stored + (row * width + column) * 3, 3);
    }
  }
  return pixels;
}

}  // namespace detail

GRAPHDEPTH_COMPILED Image decode_image(std::span<const std::byte> file, const std::string& name) {
  try {
    const detail::ImageHeader header = detail::image_header(as_chars(file));
    auto [orientation, info] = detail::read_metadata(header);
    const auto samples = detail::decode_rgb(as_chars(file), header, info.warnings);
    const auto* stored = static_cast<const std::uint8_t*>(samples.get());
    return {.height = info.size.height,
            .width = info.size.width,
            .pixels = detail::upright(stored, header.height, header.width, orientation),
            .exif_focal = info.exif_focal,
            .focal_note = std::move(info.focal_note),
            .warnings = std::move(info.warnings)};
  } catch (const Error& error) {
    fail_in_file(error, "cannot read ", name);
  }
}

GRAPHDEPTH_COMPILED Image read_image(const std::filesystem::path& path) {
  const std::string file = read_file(path);
  return decode_image(std::as_bytes(std::span(file)), path.string());
}

GRAPHDEPTH_COMPILED ImageInfo read_image_info(const std::filesystem::path& path) {
  const MappedFile file = map_file(path);
  try {
    return detail::read_metadata(detail::image_header(file.contents)).info;
  } catch (const Error& error) {
    fail_in_file(error, "cannot read ", path);
  }
}

}  // namespace graphdepth
