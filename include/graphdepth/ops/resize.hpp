#pragma once

#include "graphdepth/ops/operands.hpp"
#include "graphdepth/ops/pixel_format.hpp"

namespace graphdepth::op {

/// y = x resized bilinearly to y's height and width (corners not aligned), followed by the channels of `skip`, if any.
struct Resize {
  View x, skip{}, y;
  Operands operands() const { return {{&x, &skip}, {&y}}; }
};

/// Reads the leading channels of dy, as many as dx has; the rest belong to the skip.
struct ResizeGradient {
  View dy, dx;
  Operands operands() const { return {{&dy}, {&dx}}; }
};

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
