#pragma once

#include <utility>
#include <vector>

#include "graphdepth/graph/graph.hpp"
#include "graphdepth/graph/sparse_map.hpp"

namespace graphdepth::detail {

/// The sparse maps between some edges and their nodes.
struct EdgeMaps {
  SparseMap messages;          ///< From source nodes to target nodes.
  SparseMap sources, targets;  ///< From nodes to the edges that start, or end, at them.

  static EdgeMaps of(Index nodes, const std::vector<Edge>& edges) {
    SparseMap::IndexArray from{nodes, {}};
    SparseMap::IndexArray to{nodes, {}};
    for (const Edge& edge : edges) {
      from.indices.push_back(std::int32_t(edge.from));
      to.indices.push_back(std::int32_t(edge.to));
    }
    const auto each = SparseMap::IndexArray::in_order(std::ssize(edges));
    return {{to, from}, {each, from}, {each, to}};
  }
};

/// A graph with exactly one self-loop on every node, as GCN and GAT see it.
struct WithSelfLoops : EdgeMaps {
  SparseMap original_edges;  ///< From the user's edges to these. Of repeated self-loops, the last one counts.

  static WithSelfLoops of(Index nodes, const std::vector<Edge>& given) {
    // Edges are sorted by target, with the self-loop last, so that aggregation reads memory in order.
    std::vector<Index> next(nodes + 1);
    for (const Edge& edge : given) next[edge.to + 1] += Index{edge.from != edge.to};
    for (Index node = 0; node < nodes; ++node) next[node + 1] += next[node] + 1;
    require(next[nodes] <= Graph::max_size, "a graph with its self-loops has more than ", Graph::max_size, " edges");
    std::vector<Edge> edges(next[nodes]);
    SparseMap::IndexArray kept{next[nodes], {}};
    SparseMap::IndexArray original_edges{std::ssize(given), {}};
    const auto add = [&](const Edge& edge, Index original) {
      if (original >= 0) {
        kept.indices.push_back(std::int32_t(next[edge.to]));
        original_edges.indices.push_back(std::int32_t(original));
      }
      edges[next[edge.to]++] = edge;
    };
    std::vector<Index> loops(nodes, -1);
    for (Index i = 0; i < std::ssize(given); ++i) {
      if (given[i].from == given[i].to) {
        loops[given[i].to] = i;
      } else {
        add(given[i], i);
      }
    }
    for (Index node = 0; node < nodes; ++node) add({node, node}, loops[node]);
    return {EdgeMaps::of(nodes, edges), {std::move(kept), std::move(original_edges)}};
  }
};

/// What the layers derive from a graph. Each part is built on the host when first needed, and kept with the graph on
/// the device that needed it.
class GraphCache {
 public:
  static const EdgeMaps& plain(const Graph& graph) {
    return of(graph).plain_.get([&] { return EdgeMaps::of(graph.nodes(), graph.edges()); });
  }

  static const WithSelfLoops& with_self_loops(const Graph& graph) {
    return of(graph).with_self_loops_.get([&] { return WithSelfLoops::of(graph.nodes(), graph.edges()); });
  }

  /// From the nodes of a batch to their graphs.
  static const SparseMap& members(const Graph& graph) {
    return of(graph).members_.get([&] {
      SparseMap::IndexArray graphs{0, {}};
      for (const Index size : graph.sizes())
        graphs.indices.insert(graphs.indices.end(), size, std::int32_t(graphs.count++));
      return SparseMap(std::move(graphs), SparseMap::IndexArray::in_order(graph.nodes()));
    });
  }

 private:
  static const GraphCache& of(const Graph& graph) {
    return graph.state_->cache.get([] { return GraphCache(); });
  }

  Lazy<EdgeMaps> plain_;
  Lazy<WithSelfLoops> with_self_loops_;
  Lazy<SparseMap> members_;
};

/// Features [..., channels] as [nodes, 1, channels], which is what a `SparseMap` takes.
inline AnyTensor node_rows(const char* name, const AnyTensor& x, const Graph& graph) {
  check_types(name, x);
  require(x.rank() >= 2 && x.view().rows() == graph.nodes() && x.dim(-1) > 0, name, ": a graph of ", graph.nodes(),
          " nodes wants features [nodes, channels] but got ", x.shape(), "; for several graphs use Graph::batch");
  return reshape(x, {graph.nodes(), 1, x.dim(-1)});
}

/// One weight for each of `edges`, as [edges, 1] in the accumulator type of `x`.
inline AnyTensor edge_rows(const char* name, const AnyTensor& weights, Index edges, const AnyTensor& x) {
  check_types(name, weights);
  require(weights.shape() == Shape{edges}, name, ": a graph of ", edges, " edges got weights of shape ",
          weights.shape());
  return reshape(cast(weights, acc_type(x.dtype())), {edges, 1});
}

}  // namespace graphdepth::detail
