#pragma once

#include <ostream>
#include <string>

#include "graphdepth/tensor/layout.hpp"

namespace graphdepth {
namespace detail {

/// Long axes show their first and last three entries.
inline std::string listed(const View& values, int axis) {
  if (axis == values.rank()) {
    const AnyTensor one(values);
    return is_floating(one.dtype()) ? text(cast<double>(one).item()) : text(cast<std::int64_t>(one).item());
  }
  constexpr Index edge = 3;
  const std::string separator = axis + 1 == values.rank() ? ", " : ",\n" + std::string(axis + 1, ' ');
  std::string list;
  for (Index i = 0; i < values.dim(axis); ++i) {
    if (i == edge && values.dim(axis) > 2 * edge + 2) {
      list += separator + "...";
      i = values.dim(axis) - edge;
    }
    list += text(i > 0 ? separator : "", listed(values.sliced(axis, i, i + 1), axis + 1));
  }
  return text("[", list, "]");
}

}  // namespace detail

/// The type and shape, then the values.
inline std::string to_string(const AnyTensor& x) {
  if (!x.defined()) return "undefined tensor";
  const View values = x.device().memory().is_host() ? x.view() : AnyTensor::moved(x.view(), cpu_inference_device());
  return text(x.dtype(), " ", x.shape(), "\n", detail::listed(values, 0));
}

inline std::ostream& operator<<(std::ostream& stream, const AnyTensor& x) { return stream << to_string(x); }
inline std::ostream& operator<<(std::ostream& stream, const Shape& shape) { return stream << to_string(shape); }

}  // namespace graphdepth
