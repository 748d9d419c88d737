#pragma once

#include "graphdepth/ops/operands.hpp"
#include "graphdepth/ops/reduce.hpp"

namespace graphdepth::op {

/// A sparse matrix in compressed sparse row form. The views are int32, and an absent one stands for 0, 1, 2 and so on.
struct Csr {
  Index entries = 0;
  View offsets{};             ///< [rows + 1]: row i has the entries at positions offsets[i] .. offsets[i + 1].
  View columns{};             ///< [entries]
  View entry_ids{};           ///< [entries]: each entry's own number, which is its row in a tensor of weights.
  Index max_row_entries = 0;  ///< If it is known, which spares a GPU its pass over the hubs.
};

/// Row i of y [rows, heads, width] combines the rows of x [columns, heads, width] that its entries name, or is zero if
/// it has none. NaN wins. The terms of a sum may be scaled in any of three ways.
struct Aggregate {
  Reduction reduction;
  Csr matrix;
  View x;
  View weights{};  ///< Optional [entries, heads], accumulator type: what each term is multiplied by.
  View y;
  bool mean = false;      ///< Divides by the number of entries in the row.
  View column_offsets{};  ///< For a mean's gradient, the transpose's offsets: divides by the entries in the column.
  /// For a mean over a square matrix with one head: each row of y is twice as wide, and ends with that row of x.
  bool append_self = false;
  Operands operands() const {
    return {{&x, &weights, &matrix.offsets, &matrix.columns, &matrix.entry_ids, &column_offsets}, {&y}};
  }
};

/// Sampled dense-dense matrix multiplication: for each entry and head, the dot product of its row of a [rows, heads,
/// width] and its column's row of b. The matrix has offsets.
struct Sddmm {
  Csr matrix;
  View a, b;
  View y;  ///< [entries, heads], accumulator type, by the entries' numbers.
  Operands operands() const { return {{&a, &b, &matrix.offsets, &matrix.columns, &matrix.entry_ids}, {&y}}; }
};

/// For the gradient of a maximum: y [i, c] sums x [j, c] over row i's columns j for which own [i, c] equals other [j,
/// c]. Without x it counts them.
struct AggregateTies {
  Csr matrix;
  View own, other, x{}, y;
  Operands operands() const { return {{&own, &other, &x, &matrix.offsets, &matrix.columns}, {&y}}; }
};

}  // namespace graphdepth::op
