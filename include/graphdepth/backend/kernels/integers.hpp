#pragma once

#include <cstdint>
#include <type_traits>

#include "graphdepth/ops/integers.hpp"
#include "graphdepth/ops/reduce.hpp"

namespace graphdepth::kernels {

template <class T>
GRAPHDEPTH_HOST_DEVICE bool compare(Comparison comparison, T a, T b) {
  switch (comparison) {
    case Comparison::equal: return a == b;
    case Comparison::not_equal: return a != b;
    case Comparison::less: return a < b;
    default: return a <= b;
  }
}

/// a + b, wrapping around for integers, whose overflow would be undefined.
template <class T>
GRAPHDEPTH_HOST_DEVICE T wrapping_add(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return T(std::make_unsigned_t<T>(a) + std::make_unsigned_t<T>(b));
  } else {
    return a + b;
  }
}

template <class T>
GRAPHDEPTH_HOST_DEVICE T apply(IntegerOp function, T a, T b) {
  using Unsigned = std::make_unsigned_t<T>;
  switch (function) {
    case IntegerOp::add: return wrapping_add(a, b);
    case IntegerOp::subtract: return T(Unsigned(a) - Unsigned(b));
    case IntegerOp::multiply: return T(Unsigned(a) * Unsigned(b));
    case IntegerOp::maximum: return a > b ? a : b;
    case IntegerOp::minimum: return a < b ? a : b;
    default: break;
  }
  const bool divides = function == IntegerOp::floor_divide;
  if (b == 0) return 0;
  if constexpr (std::is_signed_v<T>) {
    if (b == -1) return divides ? T(0 - Unsigned(a)) : 0;  // the lowest value over -1 would trap
    const T rest = a % b;
    if (rest != 0 && (rest < 0) != (b < 0)) return divides ? a / b - 1 : rest + b;
  }
  return divides ? a / b : a % b;
}

GRAPHDEPTH_HOST_DEVICE constexpr IntegerOp step_of(Reduction reduction) {
  return reduction == Reduction::sum   ? IntegerOp::add
         : reduction == Reduction::max ? IntegerOp::maximum
                                       : IntegerOp::minimum;
}

GRAPHDEPTH_HOST_DEVICE constexpr std::int64_t integer_identity(Reduction reduction) {
  return reduction == Reduction::sum ? 0 : reduction == Reduction::max ? INT64_MIN : INT64_MAX;
}

}  // namespace graphdepth::kernels
