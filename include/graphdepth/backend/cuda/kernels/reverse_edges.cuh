#pragma once

#include "graphdepth/backend/cuda/kernels/launch.cuh"
#include "graphdepth/backend/cuda/kernels/search.cuh"

// A counting sort of the edges by the node they name. Atomic counts place them in any order; the last step sorts that.
namespace graphdepth::cuda {

struct Reversal {
  const int *offsets, *neighbours;
  int *new_offsets, *new_neighbours;
  int *tickets, *unsorted_edges;  ///< [edges]
  int nodes;
};

struct ClearCounts : Reversal {
  __device__ void operator()(int node) const { new_offsets[node] = 0; }
};

struct TakeTickets : Reversal {
  __device__ void operator()(int edge) const { tickets[edge] = atomicAdd(new_offsets + neighbours[edge], 1); }
};

/// One block, each of whose threads takes a run of nodes.
struct CountsToOffsets : Reversal {
  __device__ void operator()() const {
    __shared__ int run_totals[block_threads];
    const Index length = ceil_div(nodes + 1, block_threads);
    const Index begin = threadIdx.x * length;
    const Index end = begin + length <= nodes ? begin + length : nodes + 1;
    int total = 0;
    for (Index node = begin; node < end; ++node) total += new_offsets[node];
    run_totals[threadIdx.x] = total;
    __syncthreads();
    total = 0;
    for (unsigned earlier = 0; earlier < threadIdx.x; ++earlier) total += run_totals[earlier];
    for (Index node = begin; node < end; ++node) {
      const int count = new_offsets[node];
      new_offsets[node] = total;
      total += count;
    }
  }
};

struct GroupEdges : Reversal {
  __device__ void operator()(int edge) const { unsorted_edges[new_offsets[neighbours[edge]] + tickets[edge]] = edge; }
};

struct RankEdges : Reversal {
  __device__ void operator()(int edge) const {
    const int* list = new_offsets + neighbours[edge];
    int place = list[0];
    for (int other = list[0]; other < list[1]; ++other) place += int{unsorted_edges[other] < edge};
    new_neighbours[place] = range_holding(edge, offsets, nodes);
  }
};

void run(Queue& queue, const op::ReverseEdges& call) {
  const Index edges = call.neighbours.size();
  const View scratch = View::allocate(call.offsets.device(), DType::int32, {2, edges});
  const Reversal reversal{call.graph.offsets.data<int>(),
                          call.graph.neighbours.data<int>(),
                          call.offsets.data<int>(),
                          call.neighbours.data<int>(),
                          scratch.data<int>(),
                          scratch.data<int>() + edges,
                          int(call.graph.nodes())};
  thread_each(queue, call.offsets.size(), ClearCounts{reversal});
  thread_each(queue, edges, TakeTickets{reversal});
  launch(queue, CountsToOffsets{reversal}, 1);
  thread_each(queue, edges, GroupEdges{reversal});
  thread_each(queue, edges, RankEdges{reversal});
}

}  // namespace graphdepth::cuda
