#pragma once

#include "graphdepth/backend/cuda/kernels/any_elements.cuh"
#include "graphdepth/backend/cuda/kernels/column_reduce.cuh"
#include "graphdepth/backend/cuda/kernels/elementwise.cuh"
#include "graphdepth/backend/kernels/integers.hpp"

// Comparisons, and arithmetic and reductions of integers.
namespace graphdepth::cuda {

template <class Wide, class Function>
struct MapPairs {
  Strided<3> layout;
  AnyElements<Wide> a, b;
  AnyElements<std::int64_t> y;
  Function function;

  __device__ void operator()(int item) const {
    const auto at = layout.offsets(item / layout.sizes[0], int(item % layout.sizes[0]));
    if constexpr (std::is_same_v<Function, Comparison>) {
      y.store(at[0], kernels::compare(function, a[at[1]], b[at[2]]));
    } else {
      y.store(at[0], kernels::apply(function, a[at[1]], b[at[2]]));
    }
  }
};

template <class Wide, class Call, class Function>
void map_pairs(Queue& queue, const Call& call, Function function) {
  const View views[] = {call.y, call.a, call.b};
  thread_each(queue, call.y.size(), MapPairs<Wide, Function>{Strided<3>(views), call.a, call.b, call.y, function});
}

void run(Queue& queue, const op::Compare& call) {
  if (is_floating(call.a.dtype())) return map_pairs<float>(queue, call, call.comparison);
  map_pairs<std::int64_t>(queue, call, call.comparison);
}

void run(Queue& queue, const op::IntegerElementwise& call) { map_pairs<std::int64_t>(queue, call, call.function); }

struct IntegerReduce {
  using Total = std::int64_t;
  Reduction reduction;
  AnyElements<Total> x;
  Total* y;
  int count, inner;

  __device__ Total none() const { return kernels::integer_identity(reduction); }
  __device__ Total merge(Total a, Total b) const { return kernels::apply(kernels::step_of(reduction), a, b); }
  __device__ void finish(int column, Total total) const { y[column] = total; }

  __device__ void add(SingleFloats /*format*/, int column, Steps rows, Pack<Total, 1>& totals) const {
    const int top = column / inner * count * inner + column % inner;
    for (const int row : rows) totals[0] = merge(totals[0], x[top + row * inner]);
  }
};

void run(Queue& queue, const op::IntegerReduce& call) {
  reduce_columns(
      queue, call.x.device(), SingleFloats{}, call.x.shape(),
      IntegerReduce{call.reduction, call.x, call.y.data<std::int64_t>(), int(call.x.dim(1)), int(call.x.dim(2))});
}

}  // namespace graphdepth::cuda
