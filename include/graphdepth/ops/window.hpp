#pragma once

#include "graphdepth/core/config.hpp"

namespace graphdepth {

/// How a convolution or a pool moves along one axis. Padding is the same at both ends.
struct WindowAxis {
  Index size = 1, stride = 1, padding = 0, dilation = 1;

  GRAPHDEPTH_HOST_DEVICE constexpr Index span() const { return (size - 1) * dilation + 1; }
  GRAPHDEPTH_HOST_DEVICE constexpr Index outputs(Index inputs) const {
    return (inputs + 2 * padding - span()) / stride + 1;
  }
  /// The input that `tap` of `output` reads; it lies outside the map where that is padding.
  GRAPHDEPTH_HOST_DEVICE constexpr Index input(Index output, Index tap) const {
    return output * stride - padding + tap * dilation;
  }
  /// The output whose `tap` reads `input`, or -1 if none of the `count` outputs does.
  GRAPHDEPTH_HOST_DEVICE constexpr Index output(Index input, Index tap, Index count) const {
    const Index start = input + padding - tap * dilation;
    return start >= 0 && start % stride == 0 && start / stride < count ? start / stride : -1;
  }
  /// Which of `count` values `tap` brings to `position` of a convolution's result or of its transpose's, or -1.
  GRAPHDEPTH_HOST_DEVICE constexpr Index source(Index position, Index tap, Index count, bool transposed) const {
    if (transposed) return output(position, tap, count);
    const Index from = input(position, tap);
    return from >= 0 && from < count ? from : -1;
  }
  bool operator==(const WindowAxis&) const = default;
};

struct Window {
  WindowAxis rows, columns;

  GRAPHDEPTH_HOST_DEVICE constexpr Index taps() const { return rows.size * columns.size; }
  bool operator==(const Window&) const = default;
};

}  // namespace graphdepth
