#pragma once

#include "graphdepth/graph/graph_cache.hpp"

/// `x` is [nodes, channels], or a feature map whose pixels are the nodes. Edges are in the order of `graph.edges()`.
namespace graphdepth {

/// The sum, mean or maximum of each node's neighbours; a node with none gets zeros.
template <TensorLike X>
X aggregate(const X& x, const Graph& graph, Aggregation how) {
  return X(
      reshape(detail::GraphCache::plain(graph).messages(detail::node_rows("aggregate", x, graph), how), x.shape()));
}

/// The sum of each node's neighbours, each times its edge's weight. `weights` is [edges].
template <TensorLike X>
X aggregate(const X& x, const Graph& graph, const AnyTensor& weights) {
  using namespace detail;
  const SparseMap& messages = GraphCache::plain(graph).messages;
  const AnyTensor factors = edge_rows("aggregate", weights, messages.entries(), x);
  return X(reshape(messages(node_rows("aggregate", x, graph), Aggregation::sum, factors), x.shape()));
}

/// [graphs, channels]: the sum, mean or maximum over the nodes of each graph of a batch; an empty one gets zeros.
template <TensorLike X>
X pool_graphs(const X& x, const Graph& batch, Aggregation how) {
  const AnyTensor pooled = detail::GraphCache::members(batch)(detail::node_rows("pool_graphs", x, batch), how);
  return X(reshape(pooled, {pooled.dim(0), x.dim(-1)}));
}

namespace detail {

inline AnyTensor on_edges(const char* name, const SparseMap& ends, const AnyTensor& x, const Graph& graph) {
  return reshape(ends(node_rows(name, x, graph)), {ends.entries(), x.dim(-1)});
}

}  // namespace detail

/// For layers of your own: [edges, channels], the features of the node that each edge comes from, or goes to.
template <TensorLike X>
X gather_source(const X& x, const Graph& graph) {
  return X(detail::on_edges("gather_source", detail::GraphCache::plain(graph).sources, x, graph));
}
template <TensorLike X>
X gather_target(const X& x, const Graph& graph) {
  return X(detail::on_edges("gather_target", detail::GraphCache::plain(graph).targets, x, graph));
}

/// [nodes, channels]: the sum, mean or maximum of the `messages` [edges, channels] that reach each node.
template <TensorLike X>
X aggregate_messages(const X& messages, const Graph& graph, Aggregation how) {
  const detail::SparseMap scatter = detail::GraphCache::plain(graph).targets.transposed();
  detail::check_types("aggregate_messages", messages);
  require(messages.rank() == 2 && messages.dim(0) == scatter.entries(), "aggregate_messages: a graph of ",
          scatter.entries(), " edges wants messages [edges, channels] but got ", messages.shape());
  const AnyTensor rows = reshape(messages, {messages.dim(0), 1, messages.dim(1)});
  return X(reshape(scatter(rows, how), {graph.nodes(), messages.dim(1)}));
}

}  // namespace graphdepth
