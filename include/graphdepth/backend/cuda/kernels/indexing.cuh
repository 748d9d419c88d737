#pragma once

#include "graphdepth/backend/cuda/kernels/any_elements.cuh"
#include "graphdepth/backend/cuda/kernels/launch.cuh"
#include "graphdepth/backend/kernels/integers.hpp"

// Gathers and scatters along the middle axis of [outer, count, inner].
namespace graphdepth::cuda {

__device__ inline bool check_index(Index index, int count, IndexFault* fault) {
  if (index >= 0 && index < count) return true;
  *fault = {index, count, 1};
  return false;
}

/// It moves bits, so one unsigned type serves each size of element.
template <class Bits>
struct Gather {
  const Bits* x;
  const Index* index;
  Bits* y;
  IndexFault* fault;
  int count, picks, inner;
  bool whole_rows;

  __device__ void operator()(int at) const {
    const Index row = index[whole_rows ? at / inner % picks : at];
    y[at] = check_index(row, count, fault) ? x[(at / inner / picks * count + row) * inner + at % inner] : 0;
  }
};

void run(Queue& queue, const op::Gather& call) {
  const auto gather = [&](auto zero) {
    using Bits = decltype(zero);
    thread_each(queue, call.y.size(),
                Gather<Bits>{call.x.data<Bits>(), call.index.data<Index>(), call.y.data<Bits>(), queue.index_fault(),
                             int(call.x.dim(1)), int(call.y.dim(1)), int(call.y.dim(2)), call.index.rank() == 1});
  };
  switch (size_of(call.x.dtype())) {
    case 1: return gather(std::uint8_t{});
    case 2: return gather(std::uint16_t{});
    case 4: return gather(std::uint32_t{});
    default: return gather(std::uint64_t{});
  }
}

struct CheckIndices {
  const Index* index;
  IndexFault* fault;
  int count;

  __device__ void operator()(int at) const { check_index(index[at], count, fault); }
};

/// Each element of y finds its terms in the sorted indices, so no sum needs atomics.
template <class Wide>
struct ScatterAdd {
  AnyElements<Wide> source, x, y;
  const Index *index, *order;  ///< [outer, inner, picks], or [picks] for whole rows
  int count, picks, inner;
  bool whole_rows;

  __device__ void operator()(int at) const {
    const int column = at % inner;
    const int row = at / inner % count;
    const int outer = at / inner / count;
    const int list = whole_rows ? 0 : (outer * inner + column) * picks;
    const auto row_at = [&](int place) { return index[list + order[list + place]]; };
    int place = 0;
    for (int end = picks; place < end;) {
      const int middle = place + (end - place) / 2;
      if (row_at(middle) < row) {
        place = middle + 1;
      } else {
        end = middle;
      }
    }
    Wide sum = x.data != nullptr ? x[at] : 0;
    for (; place < picks && row_at(place) == row; ++place)
      sum = kernels::wrapping_add(sum, source[(outer * picks + order[list + place]) * inner + column]);
    y.store(at, sum);
  }
};

void run(Queue& queue, const op::ScatterAdd& call) {
  const bool whole_rows = call.index.rank() == 1;
  const Index picks = call.source.dim(1);
  View lists = call.index;
  if (!whole_rows && call.y.dim(2) > 1) {
    const View transposed = call.index.permuted({0, 2, 1});
    lists = View::allocate(lists.device(), DType::int64, transposed.shape());
    run(queue, op::Copy{transposed, lists});
  }
  lists = lists.reshaped({lists.size() / picks, picks});
  const View order = View::allocate(lists.device(), DType::int64, lists.shape());
  thread_each(queue, lists.size(), CheckIndices{lists.data<Index>(), queue.index_fault(), int(call.y.dim(1))});
  run(queue, op::Argsort{lists, order, false});
  const auto scatter = [&](auto zero) {
    thread_each(queue, call.y.size(),
                ScatterAdd<decltype(zero)>{call.source, call.x, call.y, lists.data<Index>(), order.data<Index>(),
                                           int(call.y.dim(1)), int(picks), int(call.y.dim(2)), whole_rows});
  };
  if (is_floating(call.y.dtype())) return scatter(float{});
  scatter(std::int64_t{});
}

}  // namespace graphdepth::cuda
