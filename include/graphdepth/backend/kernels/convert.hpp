#pragma once

#include <type_traits>

#include "graphdepth/core/scalar.hpp"

namespace graphdepth::kernels {

/// One element as another type. Numbers become integers by truncation, saturating, and NaN becomes 0.
/// Whatever is not zero becomes true.
template <Element To, Element From>
GRAPHDEPTH_HOST_DEVICE To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != From(0);
  } else if constexpr (std::is_integral_v<To>) {
    constexpr To highest = To(std::make_unsigned_t<To>(-1) >> int{std::is_signed_v<To>});
    constexpr To lowest = To(~highest);
    using Real = std::conditional_t<std::is_same_v<From, double>, double, float>;
    using Wide = std::conditional_t<std::is_integral_v<From>, std::int64_t, Real>;
    const auto wide = Wide(value);
    if constexpr (!std::is_integral_v<From>) {
      if (is_nan(wide)) return 0;
    }
    return wide >= Wide(highest) ? highest : wide <= Wide(lowest) ? lowest : To(wide);
  } else if constexpr (std::is_class_v<To> || std::is_class_v<From>) {
    return To(float(value));
  } else {
    return To(value);
  }
}

}  // namespace graphdepth::kernels
