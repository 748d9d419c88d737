#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "graphdepth/backend/kernels/neighbours.hpp"
#include "graphdepth/graph/sparse_matrix.hpp"
#include "graphdepth/nn/window.hpp"
#include "graphdepth/tensor/layout.hpp"

namespace graphdepth {

/// Messages go from the source node `from` to the target node `to`.
struct Edge {
  Index from, to;
  bool operator==(const Edge&) const = default;
};

/// The sizes of a graph whose sources and targets are two sets of nodes.
struct Bipartite {
  Index sources, targets;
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

struct PointGraphOptions {
  std::vector<Index> sizes{};  ///< The points of each cloud of a batch, in order. No edge joins two clouds.
  bool loop = false;           ///< Whether a point is its own neighbour.
  AnyTensor queries{};         ///< If defined, the targets of a bipartite graph whose sources are the points.
  std::vector<Index> query_sizes{};
};

namespace detail {

class GraphCache;

/// A CPU's inference devices lack the kernels that build graphs, and share their memory with the device that has them.
inline Device with_all_kernels(const Device& device) {
  return device.can_train() || !device.memory().is_host() ? device : cpu_device();
}

}  // namespace detail

/// A directed graph that never changes. Copies share it.
class Graph {
 public:
  static constexpr Index max_size = std::numeric_limits<std::int32_t>::max() - 1;  ///< Of nodes, and of edges.

  /// What a graph is beside its edges.
  struct Layout {
    bool is_bipartite = false;
    bool targets_lead = false;  ///< The targets are the first of the sources, as in a sampled block.
    std::optional<std::vector<Index>> sizes{};
  };

  /// For the library's own builders. The rows of `adjacency` are the targets.
  [[gnu::noinline]] Graph(const detail::SparseMatrix& adjacency, Layout layout) : state_(std::make_shared<State>()) {
    state_->adjacency = adjacency;
    state_->layout = std::move(layout);
  }

  /// The pixels of one map, row by row. It stores no edges, and serves every image of a batch on any device.
  [[gnu::noinline]] static Graph grid(Index height, Index width, Grid kind = {}) {
    require(kind.neighbours == 4 || kind.neighbours == 8, "a grid has 4 or 8 neighbours, not ", kind.neighbours);
    require(height > 0 && width > 0, "a grid needs a positive size, not ", height, " by ", width);
    return Graph(op::PixelGrid{height, width, kind.neighbours == 8});
  }

  /// The pixels of all images of `map` [batch, height, width, channels]. The search is exact and has no gradient.
  static Graph nearest(const AnyTensor& map, const Knn& kind = {});

  /// Each of `points` [nodes, coordinates] or [clouds, nodes, coordinates] gets an edge from the k others nearest by
  /// Euclidean distance, nearest first, or from all others if there are fewer. The search is exact and has no gradient.
  /// point_cloud.hpp defines this and `radius`.
  static Graph nearest_points(const AnyTensor& points, Index k, const PointGraphOptions& options = {});
  /// The same, from those of the nearest `max_num_neighbors` that are nearer than `r`.
  static Graph radius(const AnyTensor& points, double r, Index max_num_neighbors = 32,
                      const PointGraphOptions& options = {});

  /// Any graph, on the device of `edge_index` [2, edges], which holds the sources and then the targets as integers.
  /// Self-loops and repeated edges count as given.
  static Graph from_edge_index(Index nodes, const AnyTensor& edge_index) {
    return {adjacency_of({nodes, nodes}, edge_index), {}};
  }
  static Graph from_edge_index(Bipartite nodes, const AnyTensor& edge_index) {
    return {adjacency_of(nodes, edge_index), {.is_bipartite = true}};
  }

  static Graph from_edges(Index nodes, std::span<const Edge> edges, const Device& device = cpu_device()) {
    return {adjacency_of({nodes, nodes}, edges, device), {}};
  }
  static Graph from_edges(Index nodes, std::initializer_list<Edge> edges, const Device& device = cpu_device()) {
    return from_edges(nodes, std::span<const Edge>(edges), device);
  }

  /// Several graphs as one, with no edge between them. Their nodes and edges follow each other in order.
  static Graph batch(std::span<const Graph> graphs, const Device& device = cpu_device()) {
    std::vector<Edge> edges;
    Layout layout{.sizes = std::vector<Index>()};
    Bipartite first{0, 0};
    for (const Graph& graph : graphs) {
      for (const Edge& edge : graph.edges()) edges.push_back({first.sources + edge.from, first.targets + edge.to});
      first = {first.sources + graph.source_nodes(), first.targets + layout.sizes->emplace_back(graph.nodes())};
      layout.is_bipartite = layout.is_bipartite || graph.is_bipartite();
    }
    return {adjacency_of(first, edges, device), std::move(layout)};
  }
  static Graph batch(std::initializer_list<Graph> graphs, const Device& device = cpu_device()) {
    return batch(std::span<const Graph>(graphs), device);
  }

  /// Of a bipartite graph, the targets.
  Index nodes() const { return state_->adjacency ? state_->adjacency->rows() : state_->grid.nodes(); }
  Index source_nodes() const { return state_->adjacency ? state_->adjacency->columns() : nodes(); }
  Index num_edges() const { return state_->adjacency ? state_->adjacency->entries() : std::ssize(edges()); }
  bool is_bipartite() const { return layout().is_bipartite; }
  const Layout& layout() const { return state_->layout; }
  /// That of its edges. A grid has none.
  Device device() const { return state_->adjacency ? state_->adjacency->device() : cpu_device(); }

  /// The nodes of each graph of a batch. Any other graph is a batch of one.
  std::vector<Index> sizes() const { return layout().sizes.value_or(std::vector{nodes()}); }

  /// In the order of their weights: as they were given, and else sorted by target.
  std::vector<Edge> edges() const {
    std::vector<Edge> all;
    if (!state_->adjacency) {
      for (Index to = 0; to < nodes(); ++to)
        kernels::for_each_neighbour(state_->grid, to, [&](Index from) { all.push_back({from, to}); });
      return all;
    }
    const auto sources = Tensor<std::int32_t>(state_->adjacency->column_indices()).to_vector();
    const auto targets = Tensor<std::int32_t>(state_->adjacency->row_indices()).to_vector();
    all.reserve(sources.size());
    for (std::size_t i = 0; i < sources.size(); ++i) all.push_back({sources[i], targets[i]});
    return all;
  }

  /// The same as [2, edges], on the graph's device.
  Tensor<std::int64_t> edge_index() const {
    const detail::SparseMatrix matrix = stored_adjacency();
    const View both = detail::output(matrix.device(), DType::int64, {2, matrix.entries()});
    for (const Index end : {0, 1}) {
      const View& indices = end == 0 ? matrix.column_indices() : matrix.row_indices();
      detail::launch(op::Copy{indices.reshaped({1, matrix.entries()}), both.sliced(0, end, end + 1)});
    }
    return Tensor<std::int64_t>(both);
  }

  /// Every edge turned round, in the same order.
  Graph reversed() const {
    return {stored_adjacency().transposed(), is_bipartite() ? Layout{.is_bipartite = true} : layout()};
  }

  /// Whether they are copies of one graph, or equal grids.
  bool operator==(const Graph& other) const {
    return state_ == other.state_ || (pixel_grid() != nullptr && state_->grid == other.state_->grid);
  }

  /// Null unless it is a grid.
  const op::PixelGrid* pixel_grid() const { return state_->adjacency ? nullptr : &state_->grid; }

  /// [targets, sources], for a graph that is no grid.
  const detail::SparseMatrix& adjacency() const {
    if (!state_->adjacency) fail("a grid stores no edges");
    return *state_->adjacency;
  }
  /// For any graph. The edges of a grid, or of a graph on another device, are uploaded once.
  const detail::SparseMatrix& adjacency_on(const Device& device) const {
    if (state_->adjacency && state_->adjacency->device() == device) return *state_->adjacency;
    return state_->uploaded.get([&] { return adjacency_of({source_nodes(), nodes()}, edges(), device); });
  }

  [[gnu::noinline]] static void check_size(Index nodes, Index edges) {
    require(nodes >= 0 && nodes <= max_size && edges <= max_size, "a graph has from 0 to ", max_size,
            " nodes and edges, not ", nodes, " and ", edges);
  }

 private:
  friend detail::GraphCache;

  struct State {
    op::PixelGrid grid;
    std::optional<detail::SparseMatrix> adjacency;
    Layout layout;
    detail::Lazy<detail::SparseMatrix> uploaded;
    detail::Lazy<detail::GraphCache> cache;
  };

  explicit Graph(const op::PixelGrid& grid) : state_(std::make_shared<State>()) { state_->grid = grid; }

  detail::SparseMatrix stored_adjacency() const {
    return state_->adjacency ? *state_->adjacency : adjacency_of({nodes(), nodes()}, edges(), cpu_device());
  }

  static detail::SparseMatrix adjacency_of(Bipartite nodes, const AnyTensor& edge_index) {
    require(edge_index.rank() == 2 && edge_index.dim(0) == 2 &&
                (edge_index.dtype() == DType::int64 || edge_index.dtype() == DType::int32),
            "graph: wants an edge_index [2, edges] of int64 or int32 but got ", edge_index.shape(), " of ",
            edge_index.dtype());
    const Index edges = edge_index.dim(1);
    const auto narrowed = [&](Index end, Index count) {
      check_size(count, edges);
      require(count > 0 || edges == 0, "graph: got ", edges, " edges but no nodes");
      const AnyTensor wide = cast(AnyTensor(edge_index.view().sliced(0, end, end + 1)), DType::int64);
      View indices = detail::output(detail::with_all_kernels(edge_index.device()), DType::int32, {edges});
      detail::launch(op::NarrowIndices{detail::contiguous(wide.view()), indices, count});
      return indices;
    };
    const View sources = narrowed(0, nodes.sources);
    return detail::SparseMatrix::from_coo(nodes.targets, nodes.sources, narrowed(1, nodes.targets), sources);
  }

  static detail::SparseMatrix adjacency_of(Bipartite nodes, std::span<const Edge> edges, const Device& device) {
    check_size(nodes.sources, std::ssize(edges));
    check_size(nodes.targets, 0);
    std::vector<std::int32_t> sources(edges.size());
    std::vector<std::int32_t> targets(edges.size());
    for (std::size_t i = 0; i < edges.size(); ++i) {
      const auto [from, to] = edges[i];
      require(from >= 0 && from < nodes.sources && to >= 0 && to < nodes.targets, "graph: edge ", i, " runs from ",
              from, " to ", to, " but there are ", nodes.targets, " nodes");
      sources[i] = std::int32_t(from);
      targets[i] = std::int32_t(to);
    }
    const auto placed = [&](const std::vector<std::int32_t>& indices) {
      return detail::uploaded(detail::with_all_kernels(device), DType::int32, {std::ssize(indices)}, indices.data());
    };
    return detail::SparseMatrix::from_coo(nodes.targets, nodes.sources, placed(targets), placed(sources));
  }

  std::shared_ptr<State> state_;
};

namespace detail {

/// `Graph::nearest` for what is known to be a feature map, however thin.
inline Graph pixel_knn_graph(const AnyTensor& map, const Knn& kind, const Device& device) {
  check_map("k-NN graph", map);
  require(kind.k > 0 && kind.k <= op::NearestNeighbours::max_k, "k-NN graph: k must be from 1 to ",
          op::NearestNeighbours::max_k, ", not ", kind.k);
  require(kind.feature_weight >= 0 && kind.position_weight >= 0, "k-NN graph: a weight is negative");
  const Index nodes = map.view().rows();
  const Index k = std::min(kind.k, map.dim(1) * map.dim(2) - 1);
  Graph::check_size(nodes, nodes * k);
  if (k == 0 || nodes == 0)
    return {SparseMatrix::from_csr(
                nodes, {0, filled(device, DType::int32, {nodes + 1}, 0), output(device, DType::int32, {0})}),
            {}};
  const op::Csr lists{
      nodes * k, output(device, DType::int32, {nodes + 1}), output(device, DType::int32, {nodes * k}), {}, k};
  launch(op::NearestNeighbours{contiguous(map.view()), lists.offsets, lists.columns, k, kind.feature_weight,
                               kind.position_weight});
  return {SparseMatrix::from_csr(nodes, lists), {}};
}

}  // namespace detail

inline Graph Graph::nearest(const AnyTensor& map, const Knn& kind) {
  const bool is_point_list = map.rank() != 4 || (std::min(map.dim(1), map.dim(2)) == 1 &&
                                                 map.dim(1) * map.dim(2) - 1 > kind.k && kind.position_weight > 0);
  require(!is_point_list, "k-NN graph: wants a feature map [batch, height, width, channels], whose pixel positions ",
          "count in the distance, but got ", map.shape(), "; for a point cloud use Graph::nearest_points");
  return detail::pixel_knn_graph(map, kind, detail::with_all_kernels(map.device()));
}

}  // namespace graphdepth
