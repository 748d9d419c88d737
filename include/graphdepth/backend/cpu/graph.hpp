#pragma once

#include <algorithm>
#include <numeric>

#include "graphdepth/backend/kernels/csr.hpp"

// The operations that build sparse matrices.
namespace graphdepth::cpu {

inline void compute(const op::NarrowIndices& call) {
  const auto* const x = call.x.data<Index>();
  auto* const y = call.y.data<std::int32_t>();
  for (Index i = 0, size = call.x.size(); i < size; ++i) {
    if (x[i] < 0 || x[i] >= call.count)
      fail("graph: the index ", x[i], " of edge ", i, " is out of range for ", call.count, " nodes");
    y[i] = std::int32_t(x[i]);
  }
}

/// A counting sort.
inline void compute(const op::CooToCsr& call) {
  const auto* const rows = call.rows.data<std::int32_t>();
  const auto* const columns = call.columns.data<std::int32_t>();
  auto* const offsets = call.y.offsets.data<std::int32_t>();
  auto* const sorted_columns = call.y.columns.data<std::int32_t>();
  auto* const entry_ids = call.y.entry_ids.data<std::int32_t>();
  std::fill_n(offsets, call.y.offsets.size(), 0);
  for (Index entry = 0; entry < call.y.entries; ++entry) ++offsets[rows[entry]];
  std::partial_sum(offsets, offsets + call.y.offsets.size(), offsets);
  // Filling each row from its end leaves the offset at its start.
  for (Index entry = call.y.entries - 1; entry >= 0; --entry) {
    const std::int32_t at = --offsets[rows[entry]];
    entry_ids[at] = std::int32_t(entry);
    if (columns != nullptr) sorted_columns[at] = columns[entry];
  }
}

inline void compute(const op::CsrToCoo& call) {
  const auto* const offsets = call.offsets.data<std::int32_t>();
  auto* const rows = call.rows.data<std::int32_t>();
  for (Index row = 0, count = call.offsets.size() - 1; row < count; ++row)
    std::fill(rows + offsets[row], rows + offsets[row + 1], std::int32_t(row));
}

inline void compute(const op::AddSelfLoops& call) {
  const kernels::AddSelfLoops add_loop(call);
  for (Index row = 0, count = call.offsets.size() - 1; row < count; ++row) add_loop(int(row));
}

}  // namespace graphdepth::cpu
