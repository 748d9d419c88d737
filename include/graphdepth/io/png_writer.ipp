#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graphdepth/core/function_ref.hpp"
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

inline void require_encodable(Index samples, Index height, Index width, int channels) {
  require(height > 0 && width > 0 && height <= max_image_pixels / width && samples == height * width * channels,
          "cannot make an image of ", width, "x", height, " pixels from ", samples, " samples");
}

inline std::string compress_with_stb(std::string_view bytes) {
  constexpr int shortest_search = 5;
  int size = 0;
  auto* const data = reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));
  const std::unique_ptr<unsigned char, decltype(&std::free)> stream(
      stb::stbi_zlib_compress(data, int(bytes.size()), &size, shortest_search), &std::free);
  if (!stream) throw std::bad_alloc();
  return {reinterpret_cast<const char*>(stream.get()), std::size_t(size)};
}
inline std::atomic<ZlibCompressor> png_compressor = compress_with_stb;

enum class PngSamples : std::uint8_t { rgb8, grey16 };

/// `write_row(y, bytes)` gives the rows. `chunks` follow the header.
inline std::string encode_png(Size size, PngSamples samples, FunctionRef<void(Index, std::uint8_t*)> write_row,
                              const std::string& chunks = "") {
  using namespace std::string_view_literals;
  const Index row_bytes = size.width * (samples == PngSamples::rgb8 ? 3 : 2);
  std::string filtered(size.height * (row_bytes + 1), '\2');  // the filter Up, which suits smooth maps
  std::vector<std::uint8_t> row(row_bytes);
  std::vector<std::uint8_t> above(row_bytes);
  for (Index y = 0; y < size.height; ++y, row.swap(above)) {
    write_row(y, row.data());
    std::ranges::transform(row, above, &filtered[y * (row_bytes + 1) + 1], std::minus<std::uint8_t>());
  }
  const std::string header =
      text(encode_unsigned(size.width, 4, std::endian::big), encode_unsigned(size.height, 4, std::endian::big),
           samples == PngSamples::rgb8 ? "\x08\2\0\0\0"sv : "\x10\0\0\0\0"sv);
  return text(png_signature, png_chunk("IHDR", header), chunks, png_chunk("IDAT", png_compressor.load()(filtered)),
              png_chunk("IEND", ""));
}

/// `stored` converts a value to its sample.
template <class Stored>
std::string encode_png16(const FloatImage& values, Stored stored, const std::string& chunks) {
  require_encodable(std::ssize(values.values), values.height, values.width, 1);
  const auto write_row = [&](Index y, std::uint8_t* bytes) {
    for (const float value : std::span(&values.values[y * values.width], values.width)) {
      const long sample = stored(value);
      *bytes++ = static_cast<std::uint8_t>(sample >> 8);
      *bytes++ = static_cast<std::uint8_t>(sample & 0xff);
    }
  };
  return encode_png({values.height, values.width}, PngSamples::grey16, write_row, chunks);
}

inline double units_per_metre_that_hold(const FloatImage& metres) {
  float farthest = 0;
  for (const float value : metres.values) farthest = std::max(farthest, is_valid_depth(value) ? value : 0);
  double units = 1000;
  while (std::round(farthest * units) > 0xffff) units = units == 1000 ? 256 : units / 2;
  return units;
}

}  // namespace detail

GRAPHDEPTH_COMPILED void set_png_compressor(ZlibCompressor compress) {
  require(compress != nullptr, "set_png_compressor: the function is null");
  detail::png_compressor = compress;
}

GRAPHDEPTH_COMPILED void write_png(const std::filesystem::path& path, const Image& image) {
  detail::require_encodable(std::ssize(image.pixels), image.height, image.width, 3);
  const auto write_row = [&](Index y, std::uint8_t* bytes) {
    std::copy_n(&image.pixels[y * image.width * 3], image.width * 3, bytes);
  };
  write_file(path, detail::encode_png({image.height, image.width}, detail::PngSamples::rgb8, write_row));
}

GRAPHDEPTH_COMPILED std::string encode_jpeg(const Image& image, int quality) {
  detail::require_encodable(std::ssize(image.pixels), image.height, image.width, 3);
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
  const auto stored = [&](float value) { return is_valid_depth(value) ? long(std::max(1.0, value * units + 0.5)) : 0; };
  std::array<char, 32> digits{};
  const std::string scale(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), units).ptr);
  write_file(path, detail::encode_png16(metres, stored, detail::png_chunk("tEXt", text(detail::png_scale_key, scale))));
  return units;
}

}  // namespace graphdepth
