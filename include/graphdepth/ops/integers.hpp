#pragma once

#include <cstdint>

#include "graphdepth/ops/operands.hpp"

namespace graphdepth {

enum class Comparison : std::uint8_t { equal, not_equal, less, less_equal };

/// Results wrap around. Division rounds down, and by zero it gives zero, as the remainder does.
enum class IntegerOp : std::uint8_t { add, subtract, multiply, floor_divide, remainder, maximum, minimum };

namespace op {

/// y = a compared with b, as bool. The inputs have one type, which may be any, and y's shape with any strides.
struct Compare {
  Comparison comparison;
  View a, b, y;
  Operands operands() const { return {{&a, &b}, {&y}}; }
};

/// y = function(a, b), all of one integer type, or bool for a maximum or a minimum. The inputs have y's shape with any
/// strides.
struct IntegerElementwise {
  IntegerOp function;
  View a, b, y;
  Operands operands() const { return {{&a, &b}, {&y}}; }
};

}  // namespace op

}  // namespace graphdepth
