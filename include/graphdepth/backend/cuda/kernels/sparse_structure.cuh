#pragma once

#include <utility>

#include "graphdepth/backend/cuda/kernels/indexing.cuh"
#include "graphdepth/backend/cuda/kernels/scan.cuh"
#include "graphdepth/backend/cuda/kernels/search.cuh"
#include "graphdepth/backend/kernels/csr.hpp"

// The operations that build sparse matrices.
namespace graphdepth::cuda {

struct NarrowIndices {
  const Index* x;
  int* y;
  IndexFault* fault;
  int count;

  __device__ void operator()(int at) const { y[at] = check_index(x[at], count, fault) ? int(x[at]) : 0; }
};

void run(Queue& queue, const op::NarrowIndices& call) {
  thread_each(queue, call.y.size(),
              NarrowIndices{call.x.data<Index>(), call.y.data<int>(), queue.index_fault(), int(call.count)});
}

/// A counting sort with atomics groups the entries by row, in any order within a group. A merge sort of each group then
/// makes the result deterministic, in O(d log d) for a hub of degree d.
struct EntrySort {
  const int *rows, *columns;
  int *offsets, *sorted_columns, *entry_ids;
  int *spare, *grouped;  ///< [entries]
};

struct ClearCounts : EntrySort {
  __device__ void operator()(int row) const { offsets[row] = 0; }
};

struct CountEntries : EntrySort {
  __device__ void operator()(int entry) const { spare[entry] = atomicAdd(offsets + rows[entry], 1); }
};

struct GroupEntries : EntrySort {
  __device__ void operator()(int entry) const { grouped[offsets[rows[entry]] + spare[entry]] = entry; }
};

/// Merges every `ways` sorted runs of a group into one. An entry's rank is the sum of its ranks in those runs.
struct MergeRuns : EntrySort {
  static constexpr Index ways = 32;
  Index run_length;
  bool is_last;

  __device__ void operator()(int position) const {
    const int entry = grouped[position];
    const int* group = offsets + rows[entry];
    const Index begin = position - (position - group[0]) % (ways * run_length);
    Index place = begin;
    for (Index run = begin; run < begin + ways * run_length && run < group[1]; run += run_length) {
      const int below =
          range_holding(entry, grouped + run, int(run + run_length < group[1] ? run_length : group[1] - run));
      place += below + int{grouped[run + below] < entry};
    }
    (is_last ? entry_ids : spare)[place] = entry;
    if (is_last && columns != nullptr) sorted_columns[place] = columns[entry];
  }
};

void run(Queue& queue, const op::CooToCsr& call) {
  const op::Csr& y = call.y;
  const View scratch = View::allocate(y.offsets.device(), DType::int32, {2, y.entries});
  EntrySort sort{call.rows.data<int>(),          call.columns.data<int>(), y.offsets.data<int>(),
                 y.columns.data<int>(),          y.entry_ids.data<int>(),  scratch.data<int>(),
                 scratch.data<int>() + y.entries};
  thread_each(queue, y.offsets.size(), ClearCounts{sort});
  thread_each(queue, y.entries, CountEntries{sort});
  exclusive_scan(queue, y.offsets);
  thread_each(queue, y.entries, GroupEntries{sort});
  for (Index length = 1; length <= y.entries; length *= MergeRuns::ways) {
    thread_each(queue, y.entries, MergeRuns{sort, length, length * MergeRuns::ways > y.entries});
    std::swap(sort.spare, sort.grouped);
  }
}

struct CsrToCoo {
  const int* offsets;
  int* rows;
  int row_count;

  __device__ void operator()(int at) const { rows[at] = range_holding(at, offsets, row_count); }
};

void run(Queue& queue, const op::CsrToCoo& call) {
  thread_each(queue, call.rows.size(),
              CsrToCoo{call.offsets.data<int>(), call.rows.data<int>(), int(call.offsets.size() - 1)});
}

void run(Queue& queue, const op::AddSelfLoops& call) {
  thread_each(queue, call.offsets.size() - 1, kernels::AddSelfLoops(call));
}

}  // namespace graphdepth::cuda
