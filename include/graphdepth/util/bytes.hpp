#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "graphdepth/core/config.hpp"

namespace graphdepth {

static_assert(std::endian::native == std::endian::little, "arrays of numbers are copied to and from files as they are");

/// A file's contents are a `std::string_view`, whose searches and bounds-checked `substr` parsers need.
inline std::string_view as_chars(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

namespace detail {

/// The unsigned number that up to eight bytes spell.
inline std::uint64_t decode_unsigned(std::string_view bytes, std::endian order) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    value = value << 8 | static_cast<unsigned char>(bytes[order == std::endian::big ? i : bytes.size() - 1 - i]);
  }
  return value;
}

inline std::string encode_unsigned(std::uint64_t value, std::size_t size, std::endian order) {
  std::string bytes;
  for (; bytes.size() < size; value >>= 8) bytes += static_cast<char>(value & 0xff);
  if (order == std::endian::big) std::reverse(bytes.begin(), bytes.end());
  return bytes;
}

/// Up to `size` bytes from `start` on: fewer, or none, past the end.
inline std::string_view slice(std::string_view bytes, std::size_t start, std::size_t size = std::string_view::npos) {
  return bytes.substr(std::min(start, bytes.size()), size);
}

}  // namespace detail
}  // namespace graphdepth
