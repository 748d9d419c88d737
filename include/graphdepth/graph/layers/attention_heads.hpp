#pragma once

#include "graphdepth/graph/graph_cache.hpp"
#include "graphdepth/nn/dropout.hpp"
#include "graphdepth/tensor/reductions.hpp"

/// What GAT and GATv2 share.
namespace graphdepth::detail {

template <class Options>
Options with_checked_heads(const char* name, const Options& options) {
  require(options.heads > 0, name, ": wants at least one head, not ", options.heads);
  return options;
}

/// The edges that a layer attends over.
struct AttendedEdges {
  const WithSelfLoops* looped;  ///< Null if the layer adds no self-loops.
  const SparseMatrix& adjacency;

  AttendedEdges(const Graph& graph, const Device& device, bool add_self_loops)
      : looped(add_self_loops ? &GraphCache::with_self_loops(graph, device) : nullptr),
        adjacency(looped != nullptr ? looped->adjacency : graph.adjacency_on(device)) {}

  /// Sums `values` [sources, heads, width] by a softmax of `logits` [edges, heads], in the accumulator type. The result
  /// keeps its heads if they are to be concatenated, and else is their mean.
  AnyTensor attend(const AnyTensor& values, const AnyTensor& logits, const Dropout& dropout, bool concat) const {
    const AnyTensor masked = looped != nullptr ? logits + log(cast(looped->mask, logits.dtype())) : logits;
    const AnyTensor heads = spmm_sum(adjacency, values, dropout(segment_softmax(adjacency, masked)));
    return concat || heads.dim(1) == 1 ? heads : mean(heads, {1});
  }
};

/// [rows, heads], in the accumulator type: the dot products of x [rows, heads, width] with each head's vector.
inline AnyTensor head_scores(const AnyTensor& x, const AnyTensor& vectors) {
  return cast(sum(x * vectors, {2}), acc_type(x.dtype()));
}

}  // namespace graphdepth::detail
