#pragma once

#include <cstdint>

#include "graphdepth/ops/operands.hpp"

namespace graphdepth {

enum class Reduction : std::uint8_t { sum, max, min };

namespace op {

/// y [outer, inner] = scale * the reduction of x [outer, count, inner] over its middle axis. count > 0. NaN wins.
struct Reduce {
  Reduction reduction;
  View x, y;
  double scale = 1;
  Operands operands() const { return {{&x}, {&y}}; }
};

}  // namespace op

}  // namespace graphdepth
