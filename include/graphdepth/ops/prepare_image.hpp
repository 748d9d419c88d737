#pragma once

#include "graphdepth/ops/operands.hpp"
#include "graphdepth/ops/pixel_format.hpp"

namespace graphdepth::op {

/// Resamples an image to y [height, width, 3] with a triangle filter that widens when shrinking (PyTorch's
/// anti-aliased bilinear resize), then converts any YUV to RGB and scales the colours. Pixels that share a chroma
/// sample each have its value. Its arithmetic is float32, whatever y holds.
struct PrepareImage {
  /// Those that the format has, as uint8 [rows, bytes]. Rows have any stride, but the same in both chroma planes.
  std::array<View, 3> planes;
  View y;
  PixelFormat format;
  YuvEncoding encoding;
  ColourScale colours;

  Index height() const { return planes[0].dim(0); }
  Index width() const { return planes[0].dim(1) / bytes_per_pixel(format); }
  Operands operands() const { return {{planes.data(), &planes[1], &planes[2]}, {&y}}; }
};

}  // namespace graphdepth::op
