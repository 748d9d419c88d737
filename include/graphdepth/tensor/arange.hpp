#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "graphdepth/tensor/tensor.hpp"

namespace graphdepth {

/// start, start + step and so on, while short of `end`.
template <Element T = std::int64_t>
Tensor<T> arange(double start, double end, double step = 1, const Device& device = cpu_device()) {
  const double count = std::ceil((end - start) / step);
  require(is_finite(count) && count >= 0 && count <= double(Shape::max_elements), "arange: cannot go from ", start,
          " to ", end, " in steps of ", step);
  if constexpr (Floating<T>) {
    const auto value_at = [=](Index i) { return kernels::convert<T>(start + double(i) * step); };
    return Tensor<T>::generate({Index(count)}, value_at, device);
  } else {
    const auto is_held = [](double value) {
      return std::abs(value) <= 0x1p53 && double(kernels::convert<T>(value)) == value;
    };
    require(step == std::trunc(step) && std::abs(step) <= 0x1p53 && is_held(start) &&
                is_held(start + std::max(count - 1, 0.0) * step),
            "arange: ", dtype_of<T>, " cannot hold the values from ", start, " to ", end, " in steps of ", step,
            "; name another type, as in arange<float>");
    return Tensor<T>::generate(
        {Index(count)}, [first = Index(start), by = Index(step)](Index i) { return first + i * by; }, device);
  }
}

template <Element T = std::int64_t>
Tensor<T> arange(double end, const Device& device = cpu_device()) {
  return arange<T>(0, end, 1, device);
}

}  // namespace graphdepth
