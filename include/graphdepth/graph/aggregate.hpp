#pragma once

#include "graphdepth/graph/graph_cache.hpp"
#include "graphdepth/graph/neighbour_mean.hpp"
#include "graphdepth/graph/node_features.hpp"

/// `x` is [nodes, channels], or a feature map whose pixels are the nodes. Edges are in the order of `graph.edges()`.
namespace graphdepth {
namespace detail {

inline void check_edge_values(const char* name, const AnyTensor& values, const SparseMatrix& adjacency) {
  check_types(name, values);
  require(values.rank() > 0 && values.dim(0) == adjacency.entries(), name, ": a graph of ", adjacency.entries(),
          " edges wants values [edges, ...] but got ", values.shape());
}

}  // namespace detail

/// The sum, mean or maximum of each node's neighbours; a node with none gets zeros. Leading axes of `x` may be a batch.
template <TensorLike X>
X aggregate(const X& x, const Graph& graph, Aggregation how) {
  using namespace detail;
  if (how == Aggregation::mean && graph.pixel_grid() != nullptr) return X(grid_mean(x, graph, false));
  return X(over_batch("aggregate", x, graph,
                      [&](const AnyTensor& rows) { return spmm(graph.adjacency_on(x.device()), rows, how); }));
}

/// The sum of each node's neighbours, each times its edge's weight. `weights` is [edges].
template <TensorLike X>
X aggregate(const X& x, const Graph& graph, const AnyTensor& weights) {
  using namespace detail;
  const SparseMatrix& adjacency = graph.adjacency_on(x.device());
  const AnyTensor factors = edge_rows("aggregate", weights, adjacency.entries(), x);
  return X(over_batch("aggregate", x, graph, [&](const AnyTensor& rows) {
    return spmm_sum(adjacency, rows, broadcast_to(factors, {adjacency.entries(), rows.dim(1)}));
  }));
}

/// [graphs, channels]: the sum, mean or maximum over the nodes of each graph of a batch; an empty one gets zeros.
template <TensorLike X>
X pool_graphs(const X& x, const Graph& batch, Aggregation how) {
  using namespace detail;
  return X(segment_reduce(GraphCache::members(batch, x.device()), node_rows("pool_graphs", x, batch.nodes()), how));
}

/// For layers of your own: [edges, channels], the features of the node that each edge comes from, or goes to.
template <TensorLike X>
X gather_source(const X& x, const Graph& graph) {
  using namespace detail;
  return X(gather_columns(graph.adjacency_on(x.device()), node_rows("gather_source", x, graph.source_nodes())));
}
template <TensorLike X>
X gather_target(const X& x, const Graph& graph) {
  using namespace detail;
  return X(gather_rows(graph.adjacency_on(x.device()), node_rows("gather_target", x, graph.nodes())));
}

/// [nodes, ...]: the sum, mean or maximum of the `messages` [edges, ...] that reach each node.
template <TensorLike X>
X aggregate_messages(const X& messages, const Graph& graph, Aggregation how) {
  const detail::SparseMatrix& adjacency = graph.adjacency_on(messages.device());
  detail::check_edge_values("aggregate_messages", messages, adjacency);
  return X(detail::segment_reduce(adjacency, messages, how));
}

/// A softmax of `logits` [edges, ...] over each node's incoming edges.
template <TensorLike X>
X edge_softmax(const X& logits, const Graph& graph) {
  const detail::SparseMatrix& adjacency = graph.adjacency_on(logits.device());
  detail::check_edge_values("edge_softmax", logits, adjacency);
  return X(cast(detail::segment_softmax(adjacency, cast(logits, acc_type(logits.dtype()))), logits.dtype()));
}

}  // namespace graphdepth
