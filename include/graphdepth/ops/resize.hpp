#pragma once

#include "graphdepth/ops/operands.hpp"

namespace graphdepth::op {

/// y = x resized bilinearly to y's height and width, followed by the channels of `skip`, if any.
struct Resize {
  View x, skip{}, y;
  bool align_corners = false;
  Operands operands() const { return {{&x, &skip}, {&y}}; }
};

/// Reads the leading channels of dy, as many as dx has; the rest belong to the skip.
struct ResizeGradient {
  View dy, dx;
  bool align_corners = false;
  Operands operands() const { return {{&dy}, {&dx}}; }
};

}  // namespace graphdepth::op
