#pragma once

#include "graphdepth/backend/cuda/kernels/column_reduce.cuh"
#include "graphdepth/backend/cuda/kernels/element.cuh"

namespace graphdepth::cuda {

struct Reduce {
  using Total = float;
  Reduction reduction;
  const void* x;
  void* y;
  DType type;
  int count, inner;
  float scale;

  __device__ float none() const {
    return reduction == Reduction::sum ? 0 : reduction == Reduction::max ? -INFINITY : INFINITY;
  }
  __device__ float merge(float a, float b) const { return element::combine(reduction, a, b); }
  __device__ void finish(int column, float total) const { Untyped<1>{type}.store(y, column, {{scale * total}}); }

  template <class Format>
  __device__ void add(Format format, int column, Steps rows, typename Format::Floats& totals) const {
    const int top = column / inner * count * inner + column % inner;
#pragma unroll 4
    for (const int row : rows) {
      const auto values = format.load(x, top + row * inner);
      for (int i = 0; i < Format::lanes; ++i) totals[i] = merge(totals[i], values[i]);
    }
  }
};

void run(Queue& queue, const op::Reduce& call) {
  reduce_columns(queue, call.x.device(), Packing::of({call.x}), call.x.shape(),
                 Reduce{call.reduction, call.x.data(), call.y.data(), call.y.dtype(), int(call.x.dim(1)),
                        int(call.x.dim(2)), float(call.scale)});
}

}  // namespace graphdepth::cuda
