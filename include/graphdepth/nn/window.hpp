#pragma once

#include "graphdepth/tensor/tensor.hpp"

namespace graphdepth {

/// A size or a step, down and across. One number stands for both.
struct Size2 {
  Index rows, columns;

  constexpr Size2(Index both) : rows(both), columns(both) {}
  constexpr Size2(Index down, Index across) : rows(down), columns(across) {}
};

namespace detail {

[[gnu::noinline]] inline void check_map(const char* name, const AnyTensor& x) {
  check_types(name, x);
  require(x.rank() == 4 && x.shape().elements(1) > 0, name, ": wants [batch, height, width, channels] but got ",
          x.shape());
}

inline Window window_of(const AnyTensor& weight, Size2 stride, Size2 padding, Size2 dilation) {
  return {{weight.dim(1), stride.rows, padding.rows, dilation.rows},
          {weight.dim(2), stride.columns, padding.columns, dilation.columns}};
}

[[gnu::noinline]] inline void check_window(const char* name, const WindowAxis& axis) {
  require(axis.size > 0 && axis.stride > 0 && axis.dilation > 0 && axis.padding >= 0, name,
          ": size, stride and dilation must be positive, and padding not negative");
}

/// The shape of the map that `window` makes of `x`.
[[gnu::noinline]] inline Shape window_output_shape(const char* name, const AnyTensor& x, const Window& window,
                                                   Index channels) {
  check_map(name, x);
  Shape shape = x.shape().with(3, channels);
  for (const auto& [axis, window_axis] : {std::pair{1, window.rows}, std::pair{2, window.columns}}) {
    check_window(name, window_axis);
    require(x.dim(axis) + 2 * window_axis.padding >= window_axis.span(), name, ": a window that spans ",
            window_axis.span(), " does not fit axis ", axis, " of ", x.shape(), " with padding ", window_axis.padding);
    shape[axis] = window_axis.outputs(x.dim(axis));
  }
  return shape;
}

}  // namespace detail
}  // namespace graphdepth
