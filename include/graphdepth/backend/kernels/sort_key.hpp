#pragma once

#include <cstdint>
#include <type_traits>

#include "graphdepth/core/scalar.hpp"

namespace graphdepth::kernels {

template <class T>
using SortKey = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;

/// An integer that rises in the order of a sort. NaN is the largest value, and the two zeros are equal.
template <class T>
GRAPHDEPTH_HOST_DEVICE SortKey<T> sort_key(T value, bool descending) {
  using Key = SortKey<T>;
  auto key = from_bits<Key>(value);
  if constexpr (std::is_floating_point_v<T>) {
    constexpr auto highest = Key(std::make_unsigned_t<Key>(-1) >> 1);
    constexpr auto infinite = Key(sizeof(T) == 4 ? 0xffLL << 23 : 0x7ffLL << 52);
    const Key size = key & highest;
    const Key sign = key >> (8 * sizeof(T) - 1);
    key = size > infinite ? highest : (size ^ sign) - sign;
  }
  return key ^ -Key(descending);
}

}  // namespace graphdepth::kernels
