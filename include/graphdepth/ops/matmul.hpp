#pragma once

#include "graphdepth/ops/operands.hpp"

namespace graphdepth::op {

/// y [batch, m, n] = a [batch, m, k] b [batch, k, n], with k > 0. The matrices of a and of b are each packed by rows or
/// by columns, and their batch stride is one matrix or zero.
struct Matmul {
  View a, b, y;
  Operands operands() const { return {{&a, &b}, {&y}}; }
};

}  // namespace graphdepth::op
