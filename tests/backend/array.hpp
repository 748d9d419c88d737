#pragma once

#include <limits>
#include <vector>

#include "backend/rounded.hpp"
#include "graphdepth/core/scalar.hpp"
#include "graphdepth/core/shape.hpp"

namespace graphdepth::testing {

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// The nearest value that `type` holds. Integers truncate and saturate, and NaN becomes 0.
double round_to(DType type, double value);
/// The largest relative error of one rounding; zero for integers.
double roundoff(DType type);

/// Where each element of `shape` lies, in row-major order.
std::vector<Index> element_offsets(const Shape& shape, const Shape& strides);

/// An operand on the host, in row-major order: what a call is given, or what it should give.
struct Array {
  DType type;
  Shape shape;
  std::vector<Rounded> values;

  Array(DType element, const Shape& sizes, const Rounded& fill = {})
      : type(element), shape(sizes), values(sizes.elements(), fill) {}
  static Array exactly(DType element, const Shape& sizes, const std::vector<double>& numbers);

  Index size() const { return std::ssize(values); }
  Rounded& operator[](Index i) { return values[i]; }
  const Rounded& operator[](Index i) const { return values[i]; }

  /// These values with no tolerance, for calls that only move or select numbers.
  Array exact() const;
  Array broadcast(const Shape& to) const;
  double root_mean_square() const;
};

}  // namespace graphdepth::testing
