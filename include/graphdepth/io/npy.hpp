#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graphdepth/io/stored_depth.hpp"
#include "graphdepth/util/file.hpp"
#include "graphdepth/util/strings.hpp"

namespace graphdepth {
namespace detail {

inline constexpr std::string_view npy_signature = "\x93NUMPY";

/// The header's dictionary from the value of `key` on.
inline std::string_view npy_value(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  require(colon != std::string_view::npos, "its NPY header has no ", key, "; save it again with numpy.save");
  return trimmed(header.substr(colon + 1));
}

inline NumberFormat npy_number_format(std::string_view header) {
  std::string_view value = npy_value(header, "descr");
  const std::string_view type = take_word(value, "'\"");
  require(is_one_of(slice(type, 1), {"f2", "f4", "f8", "u1", "u2", "u4", "u8", "i2", "i4", "i8", "b1"}),
          "it holds the type ", type.substr(0, 16), "; save the array as float32");
  return {static_cast<NumberFormat::Kind>(type[1] == 'b' ? 'u' : type[1]), type[2] - '0',
          type[0] == '>' ? std::endian::big : std::endian::little};
}

/// Height and width, without the batch and channel axes of size one that networks leave on.
inline std::vector<Index> npy_size(std::string_view header) {
  const std::string_view value = npy_value(header, "shape");
  const std::string_view shape = value.substr(0, value.find(')') + 1);
  std::vector<Index> sizes;
  for (const auto token : split_words(shape, "(), L")) sizes.push_back(parse_number<Index>(token).value_or(0));
  while (sizes.size() > 2 && sizes.back() == 1) sizes.pop_back();
  while (sizes.size() > 2 && sizes.front() == 1) sizes.erase(sizes.begin());
  require(sizes.size() == 2, "it has the shape ", shape.substr(0, 64),
          "; save one map of (height, width) in each file");
  return sizes;
}

inline StoredDepth decode_npy(std::string_view file) {
  const std::size_t length_bytes = big_endian_at(file, 6, 1) == 1 ? 2 : 4;
  const std::size_t length = decode_unsigned(slice(file, 8, length_bytes), std::endian::little);
  require_whole(8 + length_bytes + length <= file.size());
  require(length <= 0xffff, "its NPY header has ", length, " bytes, and the limit is 65535");
  const std::string_view header = file.substr(8 + length_bytes, length);
  const std::vector<Index> size = npy_size(header);
  const bool by_columns = npy_value(header, "fortran_order").starts_with("True");
  return decode_array(file.substr(8 + length_bytes + length), size[0], size[1], npy_number_format(header),
                      [&](Index y, Index x) { return by_columns ? x * size[0] + y : y * size[1] + x; });
}

}  // namespace detail

/// A float32 array of (height, width) for numpy.load.
inline void write_npy(const std::filesystem::path& path, const FloatImage& map) {
  constexpr Index preamble = 10;
  std::string header = text("{'descr': '<f4', 'fortran_order': False, 'shape': (", map.height, ", ", map.width, "), }");
  header.resize(round_up(preamble + std::ssize(header) + 1, 64) - preamble, ' ');
  header.back() = '\n';
  AtomicFile file(path);
  file.write(
      text(detail::npy_signature, '\1', '\0', detail::encode_unsigned(header.size(), 2, std::endian::little), header));
  file.write(as_chars(std::as_bytes(std::span(map.values))));
  file.commit();
}

}  // namespace graphdepth
