#pragma once

#include <cstdint>
#include <cstring>

#include "graphdepth/io/image.hpp"
#include "graphdepth/io/image_header.hpp"
#include "graphdepth/io/stb_decoder.hpp"
#include "graphdepth/util/file.hpp"

namespace graphdepth {
namespace detail {

GRAPHDEPTH_COMPILED std::shared_ptr<const void> decode_samples(std::string_view file, int channels, int bytes) {
  require(file.size() <= max_file_bytes, "it has ", file.size(), " bytes, and the limit is ", max_file_bytes);
  const auto* start = reinterpret_cast<const std::uint8_t*>(file.data());
  const auto size = static_cast<int>(file.size());
  int width = 0;
  int height = 0;
  void* samples = nullptr;
  if (bytes == 2) {
    samples = stb::stbi_load_16_from_memory(start, size, &width, &height, nullptr, channels);
  } else {
    samples = stb::stbi_load_from_memory(start, size, &width, &height, nullptr, channels);
  }
  const char* reason = stb::stbi_failure_reason();
  require(samples != nullptr, "it cannot be decoded (", reason != nullptr ? reason : "damaged",
          "); download or save it again");
  std::shared_ptr<const void> owned(samples, stb::stbi_image_free);
  // Callers index the samples by the header's size, and a damaged file can read differently to two parsers.
  const ImageHeader header = image_header(file);
  require(height == header.height && width == header.width, "it gives two sizes, so it is damaged");
  return owned;
}

/// Stored RGB rows, mirrored and turned as an EXIF orientation says.
inline Image upright(const std::uint8_t* stored, Index height, Index width, int orientation) {
  if (orientation == 1) return {height, width, {stored, stored + height * width * 3}};
  const bool transposed = orientation >= 5;
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Image image{transposed ? width : height, transposed ? height : width, std::vector<std::uint8_t>(height * width * 3)};
  for (Index row = 0; row < height; ++row) {
    const Index y = from_bottom ? height - 1 - row : row;
    for (Index column = 0; column < width; ++column) {
      const Index x = from_right ? width - 1 - column : column;
      const Index pixel = transposed ? x * height + y : y * width + x;
      std::memcpy(&image.pixels[pixel * 3], stored + (row * width + column) * 3, 3);
    }
  }
  return image;
}

}  // namespace detail

GRAPHDEPTH_COMPILED Image decode_image(std::span<const std::byte> file, const std::string& name) {
  try {
    const detail::ImageHeader header = detail::image_header(as_chars(file));
    const Exif exif(header.exif);
    const auto samples = detail::decode_samples(as_chars(file), 3, 1);
    Image image = detail::upright(static_cast<const std::uint8_t*>(samples.get()), header.height, header.width,
                                  exif.orientation());
    image.exif_focal = exif.focal(image.height, image.width);
    return image;
  } catch (const Error& error) {
    fail_in_file(error, "cannot read ", name);
  }
}

GRAPHDEPTH_COMPILED Image read_image(const std::filesystem::path& path) {
  const std::string file = read_file(path);
  return decode_image(std::as_bytes(std::span(file)), path.string());
}

}  // namespace graphdepth
