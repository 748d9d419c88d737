#pragma once

#include "graphdepth/backend/cuda/kernels/any_elements.cuh"
#include "graphdepth/backend/cuda/kernels/launch.cuh"
#include "graphdepth/backend/kernels/integers.hpp"

// Running sums in levels: the totals of short runs are summed first, and then start those runs.
namespace graphdepth::cuda {

template <class Wide>
struct CumsumRuns {
  static constexpr int length = 64;
  AnyElements<Wide> x, y;
  Wide* totals;  ///< [outer, runs, inner]
  int count, runs, inner;
  bool only_totals;

  __device__ void operator()(int item) const {
    const int run = item / inner % runs;
    const int top = item / inner / runs * count * inner + item % inner;
    Wide sum = only_totals || run == 0 ? 0 : totals[item - inner];
    for (int row = run * length; row < count && row - run * length < length; ++row) {
      sum = kernels::wrapping_add(sum, x[top + row * inner]);
      if (!only_totals) y.store(top + row * inner, sum);
    }
    if (only_totals) totals[item] = sum;
  }
};

/// y may be x.
template <class Wide>
void cumsum(Queue& queue, const View& x, const View& y) {
  const Index runs = ceil_div(x.dim(1), CumsumRuns<Wide>::length);
  const View totals = runs > 1 ? View::allocate(x.device(), dtype_of<Wide>, x.shape().with(1, runs)) : View();
  CumsumRuns<Wide> job{x, y, totals.data<Wide>(), int(x.dim(1)), int(runs), int(x.dim(2)), true};
  if (totals) {
    thread_each(queue, totals.size(), job);
    cumsum<Wide>(queue, totals, totals);
  }
  job.only_totals = false;
  thread_each(queue, x.dim(0) * runs * x.dim(2), job);
}

void run(Queue& queue, const op::Cumsum& call) {
  if (is_floating(call.x.dtype())) return cumsum<float>(queue, call.x, call.y);
  cumsum<std::int64_t>(queue, call.x, call.y);
}

}  // namespace graphdepth::cuda
