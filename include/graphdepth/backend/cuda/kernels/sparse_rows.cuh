#pragma once

#include "graphdepth/backend/cuda/kernels/element.cuh"
#include "graphdepth/backend/cuda/kernels/launch.cuh"
#include "graphdepth/backend/kernels/sparse_rows.hpp"

// Gathers along the rows of a sparse matrix.
namespace graphdepth::cuda {

struct Aggregate {
  Reduction reduction;
  kernels::SparseRows matrix;
  const void* x;
  const float* weights;
  void* y;
  int heads, width;

  template <class Format>
  __device__ void operator()(Format format, int channel, Steps rows) const {
    const int head = channel / width;
    for (const int row : rows) {
      typename Format::Floats total{};
      const int first = matrix.offsets[row];
      for (const int at : Steps(first, matrix.offsets[row + 1], 1)) {
        const auto values = format.load(x, matrix.columns[at] * heads * width + channel);
        const float weight = weights != nullptr ? weights[matrix.numbers[at] * heads + head] : 1;
        for (int i = 0; i < Format::lanes; ++i) {
          total[i] = at == first ? weight * values[i] : element::combine(reduction, total[i], weight * values[i]);
        }
      }
      format.store(y, row * heads * width + channel, total);
    }
  }
};

void run(Queue& queue, const op::Aggregate& call) {
  const View& y = call.y;
  sweep(queue, Packing::of({y, call.x}), y.dim(0), y.dim(1) * y.dim(2),
        Aggregate{call.reduction, kernels::SparseRows(call.matrix), call.x.data(), call.weights.data<float>(), y.data(),
                  int(y.dim(1)), int(y.dim(2))});
}

/// A thread for each head of each row.
template <class Format>
struct EntryProducts {
  Format format;
  kernels::SparseRows matrix;
  const void *a, *b;
  float* y;
  int heads, width;

  __device__ void operator()(int item) const {
    const int row = item / heads;
    const int head = item % heads;
    for (const int at : Steps(matrix.offsets[row], matrix.offsets[row + 1], 1)) {
      float sum = 0;
      for (const int channel : Steps(0, width, Format::lanes)) {
        const auto left = format.load(a, (row * heads + head) * width + channel);
        const auto right = format.load(b, (matrix.columns[at] * heads + head) * width + channel);
        for (int i = 0; i < Format::lanes; ++i) sum += left[i] * right[i];
      }
      y[matrix.numbers[at] * heads + head] = sum;
    }
  }
};

void run(Queue& queue, const op::EntryProducts& call) {
  const View& a = call.a;
  with_format(Packing::of({a, call.b}), [&](auto format) {
    thread_each(queue, a.rows(),
                EntryProducts<decltype(format)>{format, kernels::SparseRows(call.matrix), a.data(), call.b.data(),
                                                call.y.data<float>(), int(a.dim(1)), int(a.dim(2))});
  });
}

struct SumMatches {
  kernels::SparseRows matrix;
  const void *own, *other, *x;
  void* y;
  int channels;

  template <class Format>
  __device__ void operator()(Format format, int channel, Steps rows) const {
    using Floats = typename Format::Floats;
    for (const int row : rows) {
      const Floats wanted = format.load(own, row * channels + channel);
      Floats total{};
      for (const int at : Steps(matrix.offsets[row], matrix.offsets[row + 1], 1)) {
        const int from = matrix.columns[at] * channels + channel;
        const Floats found = format.load(other, from);
        const Floats terms = x != nullptr ? format.load(x, from) : Floats::filled(1);
        for (int i = 0; i < Format::lanes; ++i) total[i] += found[i] == wanted[i] ? terms[i] : 0;
      }
      format.store(y, row * channels + channel, total);
    }
  }
};

void run(Queue& queue, const op::SumMatches& call) {
  sweep(queue, Packing::of({call.y, call.own, call.other, call.x}), call.y.dim(0), call.y.dim(1),
        SumMatches{kernels::SparseRows(call.matrix), call.own.data(), call.other.data(), call.x.data(), call.y.data(),
                   int(call.y.dim(1))});
}

}  // namespace graphdepth::cuda
