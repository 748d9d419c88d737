#pragma once

#include <cstdint>

#include "graphdepth/ops/list.hpp"

namespace graphdepth::kernels {

/// An op::Csr as a kernel reads it.
struct Csr {
  const std::int32_t *offsets, *columns, *entry_ids;

  explicit Csr(const op::Csr& matrix)
      : offsets(matrix.offsets.data<std::int32_t>()),
        columns(matrix.columns.data<std::int32_t>()),
        entry_ids(matrix.entry_ids.data<std::int32_t>()) {}
};

}  // namespace graphdepth::kernels
