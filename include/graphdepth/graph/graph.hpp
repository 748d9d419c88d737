#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "graphdepth/backend/kernels/neighbours.hpp"
#include "graphdepth/nn/window.hpp"
#include "graphdepth/util/lazy.hpp"

namespace graphdepth {

/// Messages go from the source node `from` to the target node `to`.
struct Edge {
  Index from, to;
};

/// Joins each pixel to the 4 or 8 around it.
struct Grid {
  int neighbours = 8;
  bool operator==(const Grid&) const = default;
};

/// Joins each pixel to the k others of its image that are nearest by
/// feature_weight * |difference of features| + position_weight * |difference of positions|.
struct Knn {
  Index k = 16;
  double feature_weight = 0.7, position_weight = 0.3;
  bool operator==(const Knn&) const = default;
};

class Graph;

namespace detail {
class GraphCache;
inline Graph pixel_knn_graph(const AnyTensor& map, const Knn& kind);
}  // namespace detail

/// A directed graph that never changes. Copies share it.
class Graph {
 public:
  static constexpr Index max_size = std::numeric_limits<std::int32_t>::max() - 1;  ///< Of nodes, and of edges.

  /// The pixels of one map, row by row. It stores no edges, and serves every image of a batch on any device.
  static Graph grid(Index height, Index width, Grid kind = {}) {
    require(kind.neighbours == 4 || kind.neighbours == 8, "a grid has 4 or 8 neighbours, not ", kind.neighbours);
    require(height > 0 && width > 0, "a grid needs a positive size, not ", height, " by ", width);
    return Graph({kind.neighbours == 4 ? Topology::grid4 : Topology::grid8, height, width});
  }

  /// The pixels of all images of `map` [batch, height, width, channels]. The search is exact and has no gradient.
  static Graph nearest(const AnyTensor& map, const Knn& kind = {}) {
    const bool is_point_list = map.rank() != 4 || (std::min(map.dim(1), map.dim(2)) == 1 &&
                                                   map.dim(1) * map.dim(2) - 1 > kind.k && kind.position_weight > 0);
    require(!is_point_list, "k-NN graph: wants a feature map [batch, height, width, channels], whose pixel positions ",
            "count in the distance, but got ", map.shape(), "; for a point cloud use Graph::nearest_points");
    return detail::pixel_knn_graph(map, kind);
  }

  /// Each of `points` [nodes, coordinates] gets an edge from the k others nearest by Euclidean distance, nearest first,
  /// or from all others if there are fewer. The search is exact, takes quadratic time and has no gradient.
  static Graph nearest_points(const AnyTensor& points, Index k) {
    using namespace detail;
    check_types("k-NN graph", points);
    require(points.rank() == 2 && points.dim(1) > 0, "k-NN graph: wants points [nodes, coordinates] but got ",
            points.shape(), "; for several clouds join their graphs with Graph::batch");
    check_k(k);
    const Index nodes = points.dim(0);
    if (nodes < 2) return from_edges(nodes, {}, points.device());
    k = std::min(k, nodes - 1);
    // The CPU searches in tiles of four rows. The NaN points that fill the last row are nobody's neighbours.
    constexpr Index rows = 4;
    const View map = filled(points.device(), points.dtype(), {round_up(nodes, rows), points.dim(1)},
                            std::numeric_limits<double>::quiet_NaN());
    launch(op::Copy{points.view(), map.sliced(0, 0, nodes)});
    const Graph all = pixel_knn_graph(AnyTensor(map.reshaped({1, rows, map.dim(0) / rows, map.dim(1)})), {k, 1, 0});
    return Graph({.offsets = all.incoming().offsets.sliced(0, 0, nodes + 1),
                  .neighbours = all.incoming().neighbours.sliced(0, 0, nodes * k)});
  }

  /// Any graph. Self-loops and repeated edges count as given.
  static Graph from_edges(Index nodes, std::span<const Edge> edges, const Device& device = cpu_device()) {
    const op::Adjacency lists = empty_lists(device, nodes, std::ssize(edges));
    std::vector<std::int32_t> offsets(nodes + 1);
    for (const Edge& edge : edges) {
      require(edge.from >= 0 && edge.from < nodes && edge.to >= 0 && edge.to < nodes, "graph: edge ",
              &edge - edges.data(), " runs from ", edge.from, " to ", edge.to, " but there are ", nodes, " nodes");
      ++offsets[edge.to];
    }
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    std::vector<std::int32_t> sources(edges.size());
    for (Index i = std::ssize(edges) - 1; i >= 0; --i) sources[--offsets[edges[i].to]] = std::int32_t(edges[i].from);
    detail::upload(lists.offsets, offsets.data());
    detail::upload(lists.neighbours, sources.data());
    Graph graph(lists);
    graph.state_->edges.assign(edges.begin(), edges.end());
    return graph;
  }
  static Graph from_edges(Index nodes, std::initializer_list<Edge> edges, const Device& device = cpu_device()) {
    return from_edges(nodes, std::span<const Edge>(edges), device);
  }

  /// Several graphs as one, with no edge between them. Their nodes and edges follow each other in order.
  static Graph batch(std::span<const Graph> graphs, const Device& device = cpu_device()) {
    std::vector<Edge> edges;
    std::vector<Index> sizes;
    Index first = 0;
    for (const Graph& graph : graphs) {
      for (const Edge& edge : graph.edges()) edges.push_back({first + edge.from, first + edge.to});
      first += sizes.emplace_back(graph.nodes());
    }
    Graph joined = from_edges(first, edges, device);
    joined.state_->sizes = std::move(sizes);
    return joined;
  }
  static Graph batch(std::initializer_list<Graph> graphs, const Device& device = cpu_device()) {
    return batch(std::span<const Graph>(graphs), device);
  }

  Index nodes() const { return incoming().nodes(); }

  /// The nodes of each graph of a batch. Any other graph is a batch of one.
  std::vector<Index> sizes() const { return state_->sizes.value_or(std::vector{nodes()}); }

  /// In the order of their weights: as given to `from_edges`, and else sorted by target.
  std::vector<Edge> edges() const {
    if (!state_->edges.empty()) return state_->edges;
    kernels::Neighbours walk = kernels::neighbours_of(incoming());
    std::vector<std::int32_t> offsets;
    std::vector<std::int32_t> lists;
    if (walk.topology == Topology::lists) {
      walk.offsets = (offsets = Tensor<std::int32_t>(incoming().offsets).to_vector()).data();
      walk.lists = (lists = Tensor<std::int32_t>(incoming().neighbours).to_vector()).data();
    }
    std::vector<Edge> all;
    for (Index to = 0; to < nodes(); ++to) walk.for_each(to, [&](Index from) { all.push_back({from, to}); });
    return all;
  }

  /// The sources of each node's incoming edges.
  const op::Adjacency& incoming() const { return state_->incoming; }

  /// The targets of each node's outgoing edges, built when a backward pass first needs them.
  const op::Adjacency& outgoing() const {
    if (incoming().topology != Topology::lists) return incoming();
    return state_->outgoing.get([&] {
      op::Adjacency lists = empty_lists(incoming().offsets.device(), nodes(), incoming().neighbours.size());
      detail::launch(op::ReverseEdges{incoming(), lists.offsets, lists.neighbours});
      return lists;
    });
  }

 private:
  friend detail::GraphCache;
  friend Graph detail::pixel_knn_graph(const AnyTensor& map, const Knn& kind);

  struct State {
    op::Adjacency incoming;
    std::vector<Edge> edges;
    std::optional<std::vector<Index>> sizes;
    detail::Lazy<op::Adjacency> outgoing;
    detail::Lazy<detail::GraphCache> cache;
  };

  [[gnu::noinline]] explicit Graph(const op::Adjacency& incoming) : state_(std::make_shared<State>()) {
    state_->incoming = incoming;
  }

  [[gnu::noinline]] static op::Adjacency empty_lists(const Device& device, Index nodes, Index edges) {
    require(nodes >= 0 && nodes <= max_size && edges <= max_size, "a graph has from 0 to ", max_size,
            " nodes and edges, not ", nodes, " and ", edges);
    return {.offsets = detail::output(device, DType::int32, {nodes + 1}),
            .neighbours = detail::output(device, DType::int32, {edges})};
  }

  static void check_k(Index k) {
    require(k > 0 && k <= op::NearestNeighbours::max_k, "k-NN graph: k must be from 1 to ",
            op::NearestNeighbours::max_k, ", not ", k);
  }

  std::shared_ptr<State> state_;
};

/// `Graph::nearest` for what is known to be a feature map, however thin.
inline Graph detail::pixel_knn_graph(const AnyTensor& map, const Knn& kind) {
  check_map("k-NN graph", map);
  Graph::check_k(kind.k);
  require(kind.feature_weight >= 0 && kind.position_weight >= 0, "k-NN graph: a weight is negative");
  const Index nodes = map.view().rows();
  const Index k = std::min(kind.k, map.dim(1) * map.dim(2) - 1);
  if (k == 0 || nodes == 0) return Graph::grid(1, 1);
  const op::Adjacency lists = Graph::empty_lists(map.device(), nodes, nodes * k);
  launch(op::NearestNeighbours{contiguous(map.view()), lists.offsets, lists.neighbours, k, kind.feature_weight,
                               kind.position_weight});
  return Graph(lists);
}

}  // namespace graphdepth
