#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "graphdepth/core/scalar.hpp"
#include "graphdepth/io/image_header.hpp"
#include "graphdepth/util/bytes.hpp"
#include "graphdepth/vision/image.hpp"

namespace graphdepth {

/// Zero, negative and non-finite values all mark missing depth.
inline bool is_valid_depth(float depth) { return is_finite(depth) && depth > 0; }

/// How a file encodes one number.
struct NumberFormat {
  enum class Kind : char { floating = 'f', signed_integer = 'i', unsigned_integer = 'u' };

  Kind kind = Kind::floating;
  int bytes = 4;
  std::endian order = std::endian::little;

  bool operator==(const NumberFormat&) const = default;
  bool is_uint16() const { return kind == Kind::unsigned_integer && bytes == 2; }

  float decode(std::string_view number) const {
    const std::uint64_t bits = detail::decode_unsigned(number, order);
    const int unused_bits = 64 - 8 * bytes;
    if (kind == Kind::unsigned_integer) return float(bits);
    if (kind == Kind::signed_integer) return float(static_cast<std::int64_t>(bits << unused_bits) >> unused_bits);
    if (bytes == 2) return from_bits<Half>(static_cast<std::uint16_t>(bits));
    return bytes == 4 ? from_bits<float>(static_cast<std::uint32_t>(bits)) : float(from_bits<double>(bits));
  }
};

/// A depth file's numbers, before they are given a unit.
struct StoredDepth {
  FloatImage values;
  NumberFormat format;
  std::optional<double> units_per_metre{};  ///< If the file recorded it.
};

namespace detail {

/// An array whose pixel (y, x) is number `position(y, x)` of `data`.
template <class Position>
StoredDepth decode_array(std::string_view data, Index height, Index width, NumberFormat format, Position position) {
  require_pixel_limit(height, width);
  const Index bytes = height * width * format.bytes;
  require_whole(bytes <= std::ssize(data));
  require(bytes == std::ssize(data), "it has ", data.size(), " bytes of data, which is longer than the ", bytes,
          " that its header describes; save one ", width, "x", height, " map of the header's type in it");
  FloatImage map{height, width, std::vector<float>(height * width)};
  for (Index y = 0; y < height; ++y) {
    if (format == NumberFormat{.order = std::endian::native} && position(y, 1) == position(y, 0) + 1) {
      std::memcpy(&map(y, 0), &data[position(y, 0) * format.bytes], width * format.bytes);
      continue;
    }
    for (Index x = 0; x < width; ++x)
      map(y, x) = format.decode(data.substr(position(y, x) * format.bytes, format.bytes));
  }
  return {std::move(map), format};
}

}  // namespace detail
}  // namespace graphdepth
