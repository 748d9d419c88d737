#pragma once

#include <string>

#include "graphdepth/core/shape.hpp"
#include "graphdepth/ops/window.hpp"

namespace graphdepth::testing {

inline std::string describe(const Window& window) {
  const auto fields = [](const WindowAxis& slide) {
    return Shape{slide.size, slide.stride, slide.padding, slide.dilation};
  };
  return text("size, stride, padding, dilation ", fields(window.rows), " by ", fields(window.columns));
}

/// The map that `window` makes of the map `x`.
inline Shape windowed_shape(const Shape& x, const Window& window, Index channels) {
  const auto positions = [](Index size, const WindowAxis& slide) {
    return (size + 2 * slide.padding - slide.dilation * (slide.size - 1) - 1) / slide.stride + 1;
  };
  return {x[0], positions(x[1], window.rows), positions(x[2], window.columns), channels};
}

/// Calls visit(output pixel, tap, input pixel) for every tap that is not padding. Pixels count over the whole batch.
template <class Visit>
void for_each_tap(const Shape& x, const Window& window, Visit visit) {
  const auto& [rows, columns] = window;
  const Shape y = windowed_shape(x, window, 1);
  const Index pixels = y.elements();
  for (Index pixel = 0; pixel < pixels; ++pixel) {
    const Index image = pixel / (y[1] * y[2]);
    const Index top = pixel / y[2] % y[1] * rows.stride - rows.padding;
    const Index left = pixel % y[2] * columns.stride - columns.padding;
    for (Index tap = 0; tap < rows.size * columns.size; ++tap) {
      const Index row = top + tap / columns.size * rows.dilation;
      const Index column = left + tap % columns.size * columns.dilation;
      if (row >= 0 && row < x[1] && column >= 0 && column < x[2])
        visit(pixel, tap, (image * x[1] + row) * x[2] + column);
    }
  }
}

}  // namespace graphdepth::testing
