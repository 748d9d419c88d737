#pragma once

#include "graphdepth/ops/operands.hpp"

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

}  // namespace graphdepth::op
