#pragma once

#include <cstdint>

#include "graphdepth/ops/list.hpp"

namespace graphdepth::kernels {

/// An op::Csr as a kernel reads it.
struct Csr {
  const std::int32_t *offsets, *columns, *entry_ids;

  [[gnu::noinline]] explicit Csr(const op::Csr& matrix)
      : offsets(matrix.offsets.data<std::int32_t>()),
        columns(matrix.columns.data<std::int32_t>()),
        entry_ids(matrix.entry_ids.data<std::int32_t>()) {}

  /// The position of a row's first entry.
  template <class I>
  GRAPHDEPTH_HOST_DEVICE I begin(I row) const {
    return offsets != nullptr ? offsets[row] : row;
  }
  template <class I>
  GRAPHDEPTH_HOST_DEVICE I column(I at) const {
    return columns != nullptr ? columns[at] : at;
  }
  template <class I>
  GRAPHDEPTH_HOST_DEVICE I entry_id(I at) const {
    return entry_ids != nullptr ? entry_ids[at] : at;
  }
};

/// Does op::AddSelfLoops for one row.
struct AddSelfLoops {
  Csr matrix;
  int entries, loops;
  bool keeps_last_loop;
  std::int32_t *offsets, *columns, *origins;
  float* mask;

  explicit AddSelfLoops(const op::AddSelfLoops& call)
      : matrix(call.matrix),
        entries(int(call.matrix.entries)),
        loops(int(call.loops)),
        keeps_last_loop(call.keeps_last_loop),
        offsets(call.offsets.data<std::int32_t>()),
        columns(call.columns.data<std::int32_t>()),
        origins(call.origins.data<std::int32_t>()),
        mask(call.mask.data<float>()) {}

  GRAPHDEPTH_HOST_DEVICE void operator()(int row) const {
    int to = matrix.begin(row) + (row < loops ? row : loops);
    int loop_origin = entries + row;
    for (int at = matrix.begin(row); at < matrix.begin(row + 1); ++at) {
      const bool is_loop = matrix.column(at) == row;
      if (is_loop && keeps_last_loop) loop_origin = matrix.entry_id(at);
      write(to++, matrix.column(at), matrix.entry_id(at), !is_loop);
    }
    if (row < loops) write(to++, row, loop_origin, true);
    if (row == 0) offsets[0] = 0;
    offsets[row + 1] = to;
  }

  GRAPHDEPTH_HOST_DEVICE void write(int at, int column, int origin, bool counts) const {
    columns[at] = column;
    origins[at] = origin;
    mask[at] = counts ? 1 : 0;
  }
};

}  // namespace graphdepth::kernels
