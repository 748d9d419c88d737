#pragma once

#include <cstdint>

#include "graphdepth/ops/list.hpp"

namespace graphdepth::kernels {

/// An op::SparseRows as a kernel reads it.
struct SparseRows {
  const std::int32_t *offsets, *columns, *numbers;

  explicit SparseRows(const op::SparseRows& matrix)
      : offsets(matrix.offsets.data<std::int32_t>()),
        columns(matrix.columns.data<std::int32_t>()),
        numbers(matrix.numbers.data<std::int32_t>()) {}
};

}  // namespace graphdepth::kernels
