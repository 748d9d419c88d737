#pragma once

#include "graphdepth/core/operations.hpp"

/// The calls behind general graph layers and dropout, under the rules in operations.hpp. GraphDepth needs none of them.
namespace graphdepth::op {

/// The entries of a sparse matrix, row by row. All three are int32.
struct SparseRows {
  View offsets;  ///< [rows + 1]: row i has the entries at positions offsets[i] .. offsets[i + 1].
  View columns;  ///< [entries]
  View numbers;  ///< [entries]: each entry's own number, which is its row in a tensor of weights.
};

/// Row i of y [rows, heads, width] combines the rows of x [columns, heads, width] that its entries name, or is zero if
/// it has none. NaN wins.
struct Aggregate {
  Reduction reduction;
  SparseRows matrix;
  View x;
  View weights{};  ///< Optional, wide [entries, heads]: what each term is multiplied by.
  View y;
  Operands operands() const { return {{&x, &weights, &matrix.offsets, &matrix.columns, &matrix.numbers}, {&y}}; }
};

/// For each entry and head, the dot product of its row of a [rows, heads, width] and its column's row of b.
struct EntryProducts {
  SparseRows matrix;
  View a, b;
  View y;  ///< Wide [entries, heads], by the entries' numbers.
  Operands operands() const { return {{&a, &b, &matrix.offsets, &matrix.columns, &matrix.numbers}, {&y}}; }
};

/// y [i, c] sums x [j, c] over row i's columns j for which own [i, c] equals other [j, c]. Without x it counts them.
struct SumMatches {
  SparseRows matrix;
  View own, other, x{}, y;
  Operands operands() const { return {{&own, &other, &x, &matrix.offsets, &matrix.columns}, {&y}}; }
};

/// Fills y with 0 at the rate `probability` < 1, and else with 1 / (1 - probability). The generator is on the device,
/// so a replayed step draws afresh; every device draws the same.
struct DropoutMask {
  View state;  ///< An int64 scalar: the state of a `Random`, which moves on by one draw for each element.
  View y;
  double probability;
  Operands operands() const { return {{&state}, {&y, &state}}; }
};

}  // namespace graphdepth::op
