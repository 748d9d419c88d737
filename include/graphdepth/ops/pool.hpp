#pragma once

#include <cstdint>

#include "graphdepth/ops/operands.hpp"
#include "graphdepth/ops/window.hpp"

namespace graphdepth {

enum class Pooling : std::uint8_t { max, average };

namespace op {

/// Padding never wins a maximum, and counts as zero in an average. The window is not dilated.
struct Pool {
  Pooling pooling;
  View x, y;
  View argmax{};  ///< Optional uint8 output of y's shape: the tap, row by row, of the first maximum or the last NaN.
  Window window;
  Operands operands() const { return {{&x}, {&y, &argmax}}; }
};

struct PoolGradient {
  Pooling pooling;
  View dy, argmax{}, dx;
  Window window;
  Operands operands() const { return {{&dy, &argmax}, {&dx}}; }
};

}  // namespace op

}  // namespace graphdepth
