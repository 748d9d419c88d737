#pragma once

#include <algorithm>

#include "graphdepth/backend/cuda/kernels/launch.cuh"
#include "graphdepth/backend/kernels/sort_key.hpp"

// A merge sort of positions. Each run keeps only its first k, so a top-k shrinks with every level.
namespace graphdepth::cuda {

/// Sorted runs as [rows, count, kept], each of which stands for `span` values of its row.
struct SortedRuns {
  Index* positions;  ///< Null for runs of one value.
  Index span;
  int count, kept;
};

/// Merges every `ways` runs into one. A position's rank is the sum of its ranks in those runs.
template <class T>
struct MergePositions {
  static constexpr int ways = 16;
  const T* x;
  int values;
  bool descending;
  SortedRuns from, to;

  __device__ int length(int run) const {
    const Index rest = values - run * from.span;
    return rest < from.kept ? int(rest) : from.kept;
  }

  __device__ void operator()(int item) const {
    const int own_run = item / from.kept % from.count;
    const Index row = item / from.kept / from.count;
    if (item % from.kept >= length(own_run)) return;
    const auto position_at = [&](int run, int place) {
      return from.positions != nullptr ? from.positions[(row * from.count + run) * from.kept + place] : run;
    };
    const auto key_of = [&](Index position) { return kernels::sort_key(x[row * values + position], descending); };
    const Index position = position_at(own_run, item % from.kept);
    const auto key = key_of(position);
    const int first = own_run / ways * ways;
    int rank = 0;
    for (int run = first; run < from.count && run - first < ways && rank < to.kept; ++run) {
      int low = 0;
      for (int high = length(run); low < high;) {
        const int middle = low + (high - low) / 2;
        const Index other = position_at(run, middle);
        const auto other_key = key_of(other);
        if (other_key < key || (other_key == key && other < position)) {
          low = middle + 1;
        } else {
          high = middle;
        }
      }
      rank += low;
    }
    if (rank < to.kept) to.positions[(row * to.count + own_run / ways) * to.kept + rank] = position;
  }
};

template <class T>
void argsort(Queue& queue, const op::Argsort& call) {
  const Index rows = call.x.dim(0);
  const Index values = call.x.dim(1);
  SortedRuns from{nullptr, 1, int(values), 1};
  View merged;
  do {
    const View earlier = merged;  // keeps `from` alive
    const Index span = from.span * MergePositions<T>::ways;
    const Shape shape{rows, ceil_div(values, span), std::min(span, call.indices.dim(1))};
    require(shape.elements() <= INT32_MAX, "sort: ", call.x.shape(), " is too large for a GPU");
    merged = shape[1] == 1 ? call.indices : View::allocate(call.x.device(), DType::int64, shape);
    const SortedRuns to{merged.data<Index>(), span, int(shape[1]), int(shape[2])};
    thread_each(queue, rows * from.count * from.kept,
                MergePositions<T>{call.x.data<T>(), int(values), call.descending, from, to});
    from = to;
  } while (from.count > 1);
}

void run(Queue& queue, const op::Argsort& call) {
  if (call.x.dtype() == DType::float32) return argsort<float>(queue, call);
  argsort<std::int64_t>(queue, call);
}

}  // namespace graphdepth::cuda
