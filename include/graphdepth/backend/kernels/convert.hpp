#pragma once

#include <type_traits>

#include "graphdepth/core/scalar.hpp"

namespace graphdepth::kernels {

/// One element as another type. A float becomes an integer by truncation, saturating, and NaN becomes 0.
template <Element To, Element From>
GRAPHDEPTH_HOST_DEVICE To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_integral_v<To> && Floating<From>) {
    constexpr To highest = To(std::make_unsigned_t<To>(-1) >> int{std::is_signed_v<To>});
    constexpr To lowest = To(~highest);
    const Wide<From> real = value;
    if (is_nan(real)) return 0;
    return real >= Wide<From>(highest) ? highest : real <= Wide<From>(lowest) ? lowest : To(real);
  } else if constexpr (std::is_class_v<To> || std::is_class_v<From>) {
    return To(float(value));
  } else {
    return To(value);
  }
}

}  // namespace graphdepth::kernels
