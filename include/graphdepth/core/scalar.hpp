#pragma once

#include <concepts>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "graphdepth/core/config.hpp"

namespace graphdepth {

/// `std::bit_cast`, callable from CUDA kernels.
template <class To, class From>
GRAPHDEPTH_HOST_DEVICE To from_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// These read the bits because a host's -ffast-math turns std::isfinite into `true`.
GRAPHDEPTH_HOST_DEVICE inline bool is_finite(float x) { return (from_bits<std::uint32_t>(x) >> 23 & 0xff) != 0xff; }
GRAPHDEPTH_HOST_DEVICE inline bool is_finite(double x) { return (from_bits<std::uint64_t>(x) >> 52 & 0x7ff) != 0x7ff; }
GRAPHDEPTH_HOST_DEVICE inline float infinity() { return from_bits<float>(0xffU << 23); }
GRAPHDEPTH_HOST_DEVICE inline bool is_infinite(float x) { return from_bits<std::uint32_t>(x) << 1 == 0xffU << 24; }
GRAPHDEPTH_HOST_DEVICE inline bool is_nan(float x) { return from_bits<std::uint32_t>(x) << 1 > 0xffU << 24; }
GRAPHDEPTH_HOST_DEVICE inline bool is_nan(double x) { return from_bits<std::uint64_t>(x) << 1 > 0x7ffULL << 53; }

/// IEEE binary16, for storage. Conversions round to nearest, ties to even.
struct Half {
  std::uint16_t bits;

  Half() = default;
  GRAPHDEPTH_HOST_DEVICE explicit Half(float value) : bits(from_float_bits(from_bits<std::uint32_t>(value))) {}

  GRAPHDEPTH_HOST_DEVICE operator float() const {
    const std::uint32_t sign = (bits & 0x8000U) << 16;
    const std::uint32_t magnitude = bits & 0x7fffU;
    if (magnitude >= 0x7c00) return from_bits<float>(sign | 0x7f800000U | magnitude << 13);
    if (magnitude >= 0x0400) return from_bits<float>(sign | ((magnitude << 13) + exponent_shift));
    return from_bits<float>(sign | from_bits<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F));
  }

 private:
  static constexpr std::uint32_t exponent_shift = (127U - 15U) << 23;

  GRAPHDEPTH_HOST_DEVICE static std::uint16_t from_float_bits(std::uint32_t float_bits) {
    const std::uint32_t magnitude = float_bits & 0x7fffffffU;
    std::uint32_t result = 0;
    if (magnitude > 0x7f800000U) {
      result = 0x7e00;
    } else if (magnitude >= 0x47800000U) {
      result = 0x7c00;
    } else if (magnitude >= 0x38800000U) {
      result = (magnitude - exponent_shift + 0xfff + (magnitude >> 13 & 1)) >> 13;
    } else {
      // Floats near one half are 2^-24 apart, as subnormal halves are, so the addition does the rounding.
      result = from_bits<std::uint32_t>(from_bits<float>(magnitude) + 0.5F) - 0x3f000000U;
    }
    return static_cast<std::uint16_t>((float_bits >> 16 & 0x8000U) | result);
  }
};

/// The upper half of a float. Conversions round to nearest, ties to even.
struct BFloat16 {
  std::uint16_t bits;

  BFloat16() = default;
  GRAPHDEPTH_HOST_DEVICE explicit BFloat16(float value)
      : bits(from_float_bits(is_nan(value) ? 0x7fc00000 : from_bits<std::uint32_t>(value))) {}

  GRAPHDEPTH_HOST_DEVICE operator float() const { return from_bits<float>(std::uint32_t{bits} << 16); }

 private:
  GRAPHDEPTH_HOST_DEVICE static std::uint16_t from_float_bits(std::uint32_t float_bits) {
    return static_cast<std::uint16_t>((float_bits + 0x7fff + (float_bits >> 16 & 1)) >> 16);
  }
};

enum class DType : std::uint8_t { float32, float64, float16, bfloat16, int32, int64, uint8, boolean };

template <class T>
concept Floating =
    std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, Half> || std::same_as<T, BFloat16>;

template <class T>
concept Element = Floating<T> || std::same_as<T, std::int32_t> || std::same_as<T, std::int64_t> ||
                  std::same_as<T, std::uint8_t> || std::same_as<T, bool>;

template <Element T>
inline constexpr DType dtype_of = std::same_as<T, float>          ? DType::float32
                                  : std::same_as<T, double>       ? DType::float64
                                  : std::same_as<T, Half>         ? DType::float16
                                  : std::same_as<T, BFloat16>     ? DType::bfloat16
                                  : std::same_as<T, std::int32_t> ? DType::int32
                                  : std::same_as<T, std::int64_t> ? DType::int64
                                  : std::same_as<T, std::uint8_t> ? DType::uint8
                                                                  : DType::boolean;

/// The type of sums, statistics and master weights: float, or double beside double.
template <Floating T>
using AccType = std::conditional_t<std::same_as<T, double>, double, float>;
constexpr DType acc_type(DType type) { return type == DType::float64 ? type : DType::float32; }

constexpr bool is_floating(DType type) { return type <= DType::bfloat16; }

constexpr Index size_of(DType type) {
  constexpr Index sizes[] = {4, 8, 2, 2, 4, 8, 1, 1};
  return sizes[static_cast<int>(type)];
}

constexpr const char* to_string(DType type) {
  constexpr const char* names[] = {"float32", "float64", "float16", "bfloat16", "int32", "int64", "uint8", "bool"};
  return names[static_cast<int>(type)];
}

/// Calls `visitor` with a zero of the C++ type that `type` stands for.
template <class Visitor>
decltype(auto) with_element_type(DType type, Visitor&& visitor) {
  switch (type) {
    case DType::float32: return visitor(float{});
    case DType::float64: return visitor(double{});
    case DType::float16: return visitor(Half{});
    case DType::bfloat16: return visitor(BFloat16{});
    case DType::int32: return visitor(std::int32_t{});
    case DType::int64: return visitor(std::int64_t{});
    case DType::boolean: return visitor(bool{});
    default: return visitor(std::uint8_t{});
  }
}

}  // namespace graphdepth
