#pragma once

#include "graphdepth/backend/cuda/kernels/launch.cuh"

// An exclusive prefix sum in levels: the totals of short runs are scanned first, and then start those runs.
namespace graphdepth::cuda {

struct ScanRuns {
  static constexpr int length = 64;
  int *values, *run_totals;
  int count;
  bool only_totals;

  __device__ void operator()(int run) const {
    int total = only_totals || count <= length ? 0 : run_totals[run];
    for (int at = run * length; at < count && at - run * length < length; ++at) {
      const int value = values[at];
      if (!only_totals) values[at] = total;
      total += value;
    }
    if (only_totals) run_totals[run] = total;
  }
};

/// In place, on int32.
inline void exclusive_scan(Queue& queue, const View& values) {
  const View totals = View::allocate(values.device(), DType::int32, {ceil_div(values.size(), ScanRuns::length)});
  ScanRuns job{values.data<int>(), totals.data<int>(), int(values.size()), true};
  if (totals.size() > 1) {
    thread_each(queue, totals.size(), job);
    exclusive_scan(queue, totals);
  }
  job.only_totals = false;
  thread_each(queue, totals.size(), job);
}

}  // namespace graphdepth::cuda
