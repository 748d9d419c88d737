#pragma once

#include <cmath>
#include <numbers>

namespace graphdepth::testing {

/// A number that tracks how far rounding could move it, so that a reference formula also yields its own tolerance.
/// Inputs and the result of every step each count as rounded once, and errors add as independent ones do.
struct Rounded {
  double value = 0;
  double variance = 0;  ///< Of the error, in squared roundings. Zero asks for the exact value.

  Rounded() = default;
  Rounded(double number, double inherited_variance = 0)
      : value(number), variance(number * number + inherited_variance) {}

  static Rounded exact(double number) {
    Rounded result;
    result.value = number;
    return result;
  }
  /// Where the contract allows more than one answer.
  static Rounded unspecified() { return {0, -1}; }
  bool is_specified() const { return !(variance < 0); }

  /// A function's `result`, given its `slope` at this number.
  Rounded through(double result, double slope) const { return {result, slope * slope * variance}; }
};

inline Rounded operator-(const Rounded& a) { return a.through(-a.value, 1); }
inline Rounded operator+(const Rounded& a, const Rounded& b) { return {a.value + b.value, a.variance + b.variance}; }
inline Rounded operator-(const Rounded& a, const Rounded& b) { return {a.value - b.value, a.variance + b.variance}; }
inline Rounded operator*(const Rounded& a, const Rounded& b) {
  return {a.value * b.value, a.variance * b.value * b.value + b.variance * a.value * a.value};
}
inline Rounded operator/(const Rounded& a, const Rounded& b) {
  const double quotient = a.value / b.value;
  return {quotient, (a.variance + b.variance * quotient * quotient) / (b.value * b.value)};
}
inline Rounded& operator+=(Rounded& a, const Rounded& b) { return a = a + b; }

inline Rounded abs(const Rounded& a) { return a.through(std::abs(a.value), 1); }
inline Rounded relu(const Rounded& a) { return a.through(a.value < 0 ? 0 : a.value, 1); }
inline Rounded sqrt(const Rounded& a) { return a.through(std::sqrt(a.value), 0.5 / std::sqrt(a.value)); }
inline Rounded exp(const Rounded& a) { return a.through(std::exp(a.value), std::exp(a.value)); }
inline Rounded log(const Rounded& a) { return a.through(std::log(a.value), 1 / a.value); }
inline Rounded tanh(const Rounded& a) { return a.through(std::tanh(a.value), std::pow(std::cosh(a.value), -2)); }
inline Rounded sin(const Rounded& a) { return a.through(std::sin(a.value), std::cos(a.value)); }
inline Rounded cos(const Rounded& a) { return a.through(std::cos(a.value), std::sin(a.value)); }
inline Rounded erf(const Rounded& a) {
  return a.through(std::erf(a.value), 2 * std::numbers::inv_sqrtpi * std::exp(-a.value * a.value));
}
inline Rounded pow(const Rounded& a, double power) {
  return a.through(std::pow(a.value, power), power * std::pow(a.value, power - 1));
}
inline double sign(const Rounded& a) { return a.value > 0 ? 1 : a.value < 0 ? -1 : 0; }

}  // namespace graphdepth::testing
