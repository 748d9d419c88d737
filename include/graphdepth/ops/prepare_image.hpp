#pragma once

#include "graphdepth/ops/operands.hpp"
#include "graphdepth/ops/pixel_format.hpp"

namespace graphdepth::op {

/// Resamples an image to y [height, width, 3] with a triangle filter that widens when shrinking (PyTorch's
/// anti-aliased bilinear resize), then scales its colours. Its arithmetic is float32, whatever y holds.
struct PrepareImage {
  View pixels;  ///< uint8 [height, width, bytes per pixel]; rows may have gaps.
  View y;
  PixelFormat format;
  ColourScale colours;
  Operands operands() const { return {{&pixels}, {&y}}; }
};

}  // namespace graphdepth::op
