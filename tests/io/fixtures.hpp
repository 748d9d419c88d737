#pragma once

// Files built byte by byte from their specifications, with none of the library's writers.

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "graphdepth/core/random.hpp"

namespace graphdepth::testing {

inline const std::filesystem::path bundled_photo = GRAPHDEPTH_SOURCE_DIR "/assets/motorcycle.jpg";

/// A small drawn image in tests/io/images.
inline std::filesystem::path test_image(const char* name) {
  return std::filesystem::path(GRAPHDEPTH_SOURCE_DIR "/tests/io/images") / name;
}

inline std::string little(std::uint64_t value, int size) {
  std::string bytes;
  for (int i = 0; i < size; ++i) bytes += char(value >> 8 * i);
  return bytes;
}

inline std::string big(std::uint64_t value, int size) {
  const std::string bytes = little(value, size);
  return {bytes.rbegin(), bytes.rend()};
}

template <class T>
std::string raw(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

/// With a checksum of zero, which the reader does not check.
inline std::string chunk(const std::string& type, const std::string& data) {
  return big(data.size(), 4) + type + data + big(0, 4);
}

enum PngColour : char { grey = 0, rgb = 2, indexed = 3, grey_alpha = 4, rgba = 6 };

/// An uncompressed PNG. `chunks` go between its header and its pixels.
inline std::string png_file(Index height, Index width, PngColour colour, int bits, const std::vector<int>& samples,
                            const std::string& chunks = "") {
  std::string stream = "\x78\x01";
  const Index per_row = std::ssize(samples) / height;
  for (Index y = 0; y < height && per_row > 0; ++y) {
    std::string row(1, '\0');
    for (Index i = 0; i < per_row; ++i) row += big(samples[y * per_row + i], bits / 8);
    stream += char(y + 1 == height) + little(row.size(), 2) + little(~row.size(), 2) + row;
  }
  return "\x89PNG\r\n\x1a\n" + chunk("IHDR", big(width, 4) + big(height, 4) + char(bits) + char(colour) + big(0, 3)) +
         chunks + chunk("IDAT", stream + big(0, 4)) + chunk("IEND", "");
}

inline std::string npy_file(const std::string& type, const std::string& shape, const std::string& data,
                            const std::string& fortran_order = "False") {
  const std::string header =
      "{'descr': '" + type + "', 'fortran_order': " + fortran_order + ", 'shape': " + shape + ", }\n";
  return "\x93NUMPY" + little(1, 2) + little(header.size(), 2) + header + data;
}

/// A copy with a few bytes changed, and sometimes its end cut off.
inline std::string damaged(std::string file, Random& random) {
  for (Index i = random.below(3); i >= 0; --i) file[random.below(std::ssize(file))] = char(random.below(256));
  if (random.below(4) == 0) file.resize(random.below(std::ssize(file)));
  return file;
}

}  // namespace graphdepth::testing
