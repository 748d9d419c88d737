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

/// The same for x of bool or any integer type. y is int64, and a sum wraps around.
struct IntegerReduce {
  Reduction reduction;
  View x, y;
  Operands operands() const { return {{&x}, {&y}}; }
};

/// Running sums along the middle axis of [outer, count, inner], which is floating or int64.
struct Cumsum {
  View x, y;
  Operands operands() const { return {{&x}, {&y}}; }
};

}  // namespace op

}  // namespace graphdepth
