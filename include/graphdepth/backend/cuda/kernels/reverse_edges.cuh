#pragma once

#include <utility>

#include "graphdepth/backend/cuda/kernels/scan.cuh"
#include "graphdepth/backend/cuda/kernels/search.cuh"

// The transpose of a CSR graph. A counting sort with atomics groups the edges by source, in any order within a group.
// A merge sort of each group then makes the result deterministic, in O(d log d) for a hub of degree d.
namespace graphdepth::cuda {

struct Reversal {
  const int *offsets, *neighbours;
  int *new_offsets, *new_neighbours;
  int *spare, *grouped_edges;  ///< [edges]
  int nodes;
};

struct ClearCounts : Reversal {
  __device__ void operator()(int node) const { new_offsets[node] = 0; }
};

struct CountEdges : Reversal {
  __device__ void operator()(int edge) const { spare[edge] = atomicAdd(new_offsets + neighbours[edge], 1); }
};

struct GroupEdges : Reversal {
  __device__ void operator()(int edge) const { grouped_edges[new_offsets[neighbours[edge]] + spare[edge]] = edge; }
};

/// Merges every `ways` sorted runs of a group into one. An edge's rank is the sum of its ranks in those runs.
struct MergeRuns : Reversal {
  static constexpr Index ways = 32;
  Index run_length;
  bool is_last;

  __device__ void operator()(int position) const {
    const int edge = grouped_edges[position];
    const int* group = new_offsets + neighbours[edge];
    const Index begin = position - (position - group[0]) % (ways * run_length);
    Index place = begin;
    for (Index run = begin; run < begin + ways * run_length && run < group[1]; run += run_length) {
      const int below =
          range_holding(edge, grouped_edges + run, int(run + run_length < group[1] ? run_length : group[1] - run));
      place += below + int{grouped_edges[run + below] < edge};
    }
    if (is_last) {
      new_neighbours[place] = range_holding(edge, offsets, nodes);
    } else {
      spare[place] = edge;
    }
  }
};

void run(Queue& queue, const op::ReverseEdges& call) {
  const Index edges = call.neighbours.size();
  const View scratch = View::allocate(call.offsets.device(), DType::int32, {2, edges});
  Reversal reversal{call.graph.offsets.data<int>(),
                    call.graph.neighbours.data<int>(),
                    call.offsets.data<int>(),
                    call.neighbours.data<int>(),
                    scratch.data<int>(),
                    scratch.data<int>() + edges,
                    int(call.graph.nodes())};
  thread_each(queue, call.offsets.size(), ClearCounts{reversal});
  thread_each(queue, edges, CountEdges{reversal});
  exclusive_scan(queue, call.offsets);
  thread_each(queue, edges, GroupEdges{reversal});
  for (Index length = 1; length <= edges; length *= MergeRuns::ways) {
    thread_each(queue, edges, MergeRuns{reversal, length, length * MergeRuns::ways > edges});
    std::swap(reversal.spare, reversal.grouped_edges);
  }
}

}  // namespace graphdepth::cuda
