#pragma once

#include "graphdepth/ops/sparse.hpp"

/// The operations that build sparse matrices. Their sizes follow from shapes alone, so they can be traced and replayed.
namespace graphdepth::op {

/// The int64 x as int32, each of which must be from 0 to count - 1. One that is not throws: on the CPU at once, and on
/// a GPU, where it becomes 0, when the host next waits.
struct NarrowIndices {
  View x, y;
  Index count;
  Operands operands() const { return {{&x}, {&y}}; }
};

/// Sorts entries by their rows. The sort is stable, so sums over a row repeat exactly.
struct CooToCsr {
  View rows, columns;  ///< int32 [entries]. If `columns` is absent, so is the result's.
  Csr y;
  Operands operands() const { return {{&rows, &columns}, {&y.offsets, &y.columns, &y.entry_ids}}; }
};

/// The row of each position.
struct CsrToCoo {
  View offsets, rows;
  Operands operands() const { return {{&offsets}, {&rows}}; }
};

/// Ends each of the first `loops` rows with an entry on the diagonal. Those that it had there stay, and are masked out.
struct AddSelfLoops {
  Csr matrix;
  Index loops;
  bool keeps_last_loop;
  View offsets, columns;
  /// int32: each position's entry id in `matrix`. That of a new entry is `matrix.entries` plus its row, unless
  /// `keeps_last_loop` finds one on the diagonal.
  View origins;
  View mask;  ///< float32: 1, or 0 for a position that is masked out.
  Operands operands() const {
    return {{&matrix.offsets, &matrix.columns, &matrix.entry_ids}, {&offsets, &columns, &origins, &mask}};
  }
};

}  // namespace graphdepth::op
