#pragma once

#include <cstdint>
#include <vector>

#include "graphdepth/graph/graph.hpp"
#include "graphdepth/tensor/arange.hpp"
#include "graphdepth/tensor/elementwise.hpp"

/// Degrees and self-loops, on the graph's device.
namespace graphdepth {

/// [nodes]: how many edges reach each node. Those that leave it are the degrees of `graph.reversed()`.
template <Element T = float>
Tensor<T> degree(const Graph& graph) {
  // A grid's own copy of its edges is left for the device of the layers.
  const Graph listed = graph.pixel_grid() != nullptr ? graph.reversed() : graph;
  const AnyTensor offsets(listed.adjacency().csr().offsets);
  return cast<T>(slice(offsets, 0, 1, graph.nodes() + 1) - slice(offsets, 0, 0, graph.nodes()));
}

/// The graph's edges, and then one from each node to itself, even if it has one.
inline Graph add_self_loops(const Graph& graph) {
  require(!graph.is_bipartite(), "add_self_loops: a bipartite graph has no self-loops");
  const Tensor<std::int64_t> loops = broadcast_to(arange(double(graph.nodes()), graph.device()), {2, graph.nodes()});
  return {Graph::from_edge_index(graph.nodes(), concat({graph.edge_index(), loops}, 1)).adjacency(), graph.layout()};
}

/// The other edges keep their order.
inline Graph remove_self_loops(const Graph& graph) {
  require(!graph.is_bipartite(), "remove_self_loops: a bipartite graph has no self-loops");
  std::vector<Edge> edges = graph.edges();
  std::erase_if(edges, [](const Edge& edge) { return edge.from == edge.to; });
  return {Graph::from_edges(graph.nodes(), edges, graph.device()).adjacency(), graph.layout()};
}

}  // namespace graphdepth
