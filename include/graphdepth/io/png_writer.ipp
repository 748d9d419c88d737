#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "graphdepth/io/image_header.hpp"
#include "graphdepth/io/png_writer.hpp"
#include "graphdepth/io/stb_encoder.hpp"
#include "graphdepth/io/stored_depth.hpp"
#include "graphdepth/util/file.hpp"

namespace graphdepth {
namespace detail {

inline void append_bytes(void* to, void* bytes, int size) {
  static_cast<std::string*>(to)->append(static_cast<const char*>(bytes), size);
}

inline void require_encodable(const std::vector<std::uint8_t>& samples, Index height, Index width, int channels) {
  require(
      height > 0 && width > 0 && height <= max_image_pixels / width && std::ssize(samples) == height * width * channels,
      "cannot make an image of ", width, "x", height, " pixels from ", samples.size(), " bytes");
}

inline std::string encode_png(const std::vector<std::uint8_t>& samples, Index height, Index width, int channels) {
  require_encodable(samples, height, width, channels);
  // Differences from the row above suit smooth maps: with a shorter search the files are about as small, in two thirds
  // of the time.
  [[maybe_unused]] static const bool tuned = [] {
    stb::stbi_write_force_png_filter = 2;
    stb::stbi_write_png_compression_level = 5;
    return true;
  }();
  std::string png;
  if (stb::stbi_write_png_to_func(append_bytes, &png, int(width), int(height), channels, samples.data(), 0) == 0) {
    throw OutOfMemory(text("there is not enough memory for a PNG of ", width, "x", height, " pixels"));
  }
  return png;
}

/// `stored` converts a value to its sample, and `chunks` follow the header.
template <class Stored>
std::string encode_png16(const FloatImage& values, Stored stored, const std::string& chunks) {
  std::vector<std::uint8_t> samples;
  samples.reserve(2 * values.values.size());
  for (const float value : values.values) {
    const long sample = stored(value);
    samples.push_back(static_cast<std::uint8_t>(sample >> 8));
    samples.push_back(static_cast<std::uint8_t>(sample & 0xff));
  }
  // stb writes only 8 bits. Grey with alpha also has two bytes a pixel, so the two differ in the header alone.
  std::string png = encode_png(samples, values.height, values.width, 2);
  constexpr std::size_t header_at = 8, header_size = 13, chunk_overhead = 12;
  std::string header = png.substr(header_at + 8, header_size);
  header[8] = 16;
  header[9] = 0;
  return png.replace(header_at, header_size + chunk_overhead, png_chunk("IHDR", header) + chunks);
}

inline double units_per_metre_that_hold(const FloatImage& metres) {
  float farthest = 0;
  for (const float value : metres.values) farthest = std::max(farthest, is_valid_depth(value) ? value : 0);
  double units = 1000;
  while (std::round(farthest * units) > 0xffff) units = units == 1000 ? 256 : units / 2;
  return units;
}

}  // namespace detail

GRAPHDEPTH_COMPILED void write_png(const std::filesystem::path& path, const Image& image) {
  write_file(path, detail::encode_png(image.pixels, image.height, image.width, 3));
}

GRAPHDEPTH_COMPILED std::string encode_jpeg(const Image& image, int quality) {
  detail::require_encodable(image.pixels, image.height, image.width, 3);
  require(std::max(image.height, image.width) <= 0xffff, "a JPEG cannot be ", image.width, "x", image.height);
  std::string jpeg;
  stb::stbi_write_jpg_to_func(detail::append_bytes, &jpeg, int(image.width), int(image.height), 3, image.pixels.data(),
                              quality);
  return jpeg;
}

GRAPHDEPTH_COMPILED void write_png16(const std::filesystem::path& path, const FloatImage& values) {
  const auto stored = [&](float value) {
    require(is_finite(value) && value >= 0 && value <= 0xffff, "cannot write ", path, ": 16 bits do not hold ", value);
    return std::lround(value);
  };
  write_file(path, detail::encode_png16(values, stored, ""));
}

GRAPHDEPTH_COMPILED double write_depth_png(const std::filesystem::path& path, const FloatImage& metres) {
  const double units = detail::units_per_metre_that_hold(metres);
  const auto stored = [&](float value) { return is_valid_depth(value) ? std::max(1L, std::lround(value * units)) : 0; };
  std::array<char, 32> digits{};
  const std::string scale(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), units).ptr);
  write_file(path, detail::encode_png16(metres, stored, detail::png_chunk("tEXt", text(detail::png_scale_key, scale))));
  return units;
}

}  // namespace graphdepth
