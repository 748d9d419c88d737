#pragma once

#include "graphdepth/ops/operands.hpp"

/// An index is int64, and picks along the middle axis of [outer, count, inner]. It is [outer, picks, inner], or [picks]
/// to pick whole rows. One that is out of range throws: on the CPU at once, on a GPU when the host next waits for it.
namespace graphdepth::op {

[[noreturn]] inline void refuse_index(Index index, Index count) {
  fail("index ", index, " is out of range for an axis of size ", count);
}

/// y[o, i, j] = x[o, index[o, i, j], j], for any type.
struct Gather {
  View x, index, y;
  Operands operands() const { return {{&x, &index}, {&y}}; }
};

/// y = x or zeros, and then y[o, index[o, i, j], j] += source[o, i, j] in the order of i. The type is floating or
/// int64, and `source` is not empty.
struct ScatterAdd {
  View source, index, x{}, y;
  Operands operands() const { return {{&source, &index, &x}, {&y}}; }
};

/// The positions of the first k values of each row in a stable sort, in which NaN is the largest value.
struct Argsort {
  View x;        ///< [rows, count]: float32, float64 or int64
  View indices;  ///< int64 [rows, k]
  bool descending;
  Operands operands() const { return {{&x}, {&indices}}; }
};

}  // namespace graphdepth::op
