#pragma once

#include "graphdepth/graph/graph.hpp"

/// The shapes that graph layers take and give.
namespace graphdepth::detail {

/// Features [..., channels] as [nodes, channels].
[[gnu::noinline]] inline AnyTensor node_rows(const char* name, const AnyTensor& x, Index nodes) {
  check_types(name, x);
  require(x.rank() >= 2 && x.view().rows() == nodes && x.dim(-1) > 0, name, ": a graph of ", nodes,
          " nodes wants features [nodes, channels] but got ", x.shape(), "; for several graphs use Graph::batch");
  return x.rank() == 2 ? x : reshape(x, {nodes, x.dim(-1)});
}

/// The targets' features, for a layer that was given only those of the sources.
[[gnu::noinline]] inline AnyTensor target_features(const char* name, const AnyTensor& x, const Graph& graph) {
  if (!graph.is_bipartite()) return x;
  require(graph.layout().targets_lead, name, ": a bipartite graph needs the features of its sources and its targets");
  require(x.rank() >= 2 && x.dim(-2) == graph.source_nodes(), name, ": a block of ", graph.source_nodes(),
          " sources wants features [sources, channels] but got ", x.shape());
  return slice(x, -2, 0, graph.nodes());
}

/// The shape of a result for each target: that of the sources' features `x`, unless the graph is bipartite.
inline Shape result_shape(const AnyTensor& x, const Graph& graph, Index channels) {
  return graph.is_bipartite() ? Shape{graph.nodes(), channels} : x.shape().with(-1, channels);
}

/// One weight for each of `edges`, as [edges, 1] in the accumulator type of `x`.
inline AnyTensor edge_rows(const char* name, const AnyTensor& weights, Index edges, const AnyTensor& x) {
  check_types(name, weights);
  require(weights.shape() == Shape{edges}, name, ": a graph of ", edges, " edges got weights of shape ",
          weights.shape());
  return reshape(cast(weights, acc_type(x.dtype())), {edges, 1});
}

}  // namespace graphdepth::detail
