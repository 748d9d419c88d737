#pragma once

#include <type_traits>

#include "graphdepth/core/scalar.hpp"

namespace graphdepth::kernels {

/// One element as another type. Numbers become integers by truncation, saturating, and NaN becomes 0.
template <Element To, Element From>
GRAPHDEPTH_HOST_DEVICE To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_integral_v<To>) {
    constexpr To highest = To(std::make_unsigned_t<To>(-1) >> int{std::is_signed_v<To>});
    constexpr To lowest = To(~highest);
    using Real = std::conditional_t<sizeof(From) <= 2 || std::is_same_v<From, float>, float, double>;
    const auto real = Real(value);
    if (is_nan(real)) return 0;
    return real >= Real(highest) ? highest : real <= Real(lowest) ? lowest : To(real);
  } else if constexpr (std::is_class_v<To> || std::is_class_v<From>) {
    return To(float(value));
  } else {
    return To(value);
  }
}

}  // namespace graphdepth::kernels
