#include <algorithm>

#include "backend/trial.hpp"

namespace graphdepth::testing {
namespace {

using Lists = std::vector<std::vector<Index>>;

/// A graph as the reference reads it, and as a device does.
struct ListedGraph {
  Lists lists;
  op::Adjacency grid;
  Array offsets{DType::int32, {1}}, neighbours{DType::int32, {0}};

  explicit ListedGraph(Lists heard, op::Adjacency as_grid = {}) : lists(std::move(heard)), grid(std::move(as_grid)) {
    for (const std::vector<Index>& list : lists) {
      for (const Index node : list) neighbours.values.push_back(Rounded::exact(static_cast<double>(node)));
      offsets.values.push_back(Rounded::exact(static_cast<double>(neighbours.size())));
    }
    offsets.shape = {offsets.size()};
    neighbours.shape = {neighbours.size()};
  }

  Index nodes() const { return std::ssize(lists); }

  op::Adjacency on(Stage& stage) const {
    if (grid.topology != Topology::lists) return grid;
    return {.offsets = stage.in(offsets), .neighbours = stage.in(neighbours)};
  }

  ListedGraph reversed() const {
    Lists turned(nodes());
    for (Index node = 0; node < nodes(); ++node) {
      for (const Index neighbour : lists[node]) turned[neighbour].push_back(node);
    }
    return ListedGraph(turned, grid);
  }
};

ListedGraph listed_grid(Topology topology, Index height, Index width) {
  Lists lists(height * width);
  for (Index a = 0; a < height * width; ++a) {
    for (Index b = 0; b < height * width; ++b) {
      const Index down = std::abs(a / width - b / width);
      const Index across = std::abs(a % width - b % width);
      if ((topology == Topology::grid4 ? down + across : std::max(down, across)) == 1) lists[a].push_back(b);
    }
  }
  return ListedGraph(lists, {topology, height, width});
}

/// With isolated nodes, self-loops, repeated edges and one node that nearly all hear from.
ListedGraph random_graph(Trial& trial, Index nodes) {
  Lists lists(nodes);
  for (Index node = 0; node < nodes; ++node) {
    const Index degree = trial.one_of({0, 1, 2, 5, 5, 40});
    for (Index i = 0; i < degree; ++i) {
      lists[node].push_back(trial.one_of({node, nodes / 2, trial.random.below(nodes), trial.random.below(nodes)}));
    }
  }
  return ListedGraph(lists);
}

void check_neighbour_mean(Trial& trial, const ListedGraph& graph, Index channels, bool append_self) {
  const Index width = append_self ? 2 * channels : channels;
  const Array x = trial.uniform({trial.between(1, 3), graph.nodes(), channels});
  const Array dy = trial.uniform(x.shape.with(2, width));
  Array y(x.type, dy.shape);
  Array dx(x.type, x.shape);
  for (Index i = 0; i < x.size(); ++i) {
    const Index row = i / channels;
    const Index node = row % graph.nodes();
    const Index to = row * width + i % channels;
    const auto degree = static_cast<double>(graph.lists[node].size());
    for (const Index neighbour : graph.lists[node]) {
      const Index from = i + (neighbour - node) * channels;
      y[to] += x[from] / degree;
      dx[from] += dy[to] / degree;
    }
    if (!append_self) continue;
    y[to + channels] = Rounded::exact(x[i].value);
    dx[i] += dy[to + channels];
  }
  const ListedGraph reversed = graph.reversed();
  const std::string description = text("topology ", static_cast<int>(graph.grid.topology), " of width ",
                                       graph.grid.width, ", ", x.shape, " to ", y.shape);
  trial.check(description, [&](Stage& stage) {
    stage.run(op::NeighbourMean{graph.on(stage), stage.in(x), stage.out("y", y), append_self});
    stage.run(
        op::NeighbourMeanGradient{graph.on(stage), reversed.on(stage), stage.in(dy), stage.out("dx", dx), append_self});
  });
}

void check_aggregation(Trial& trial, const ListedGraph& graph) {
  for (const bool append_self : {false, true}) check_neighbour_mean(trial, graph, trial.channels(), append_self);
}

}  // namespace

TEST_CASE("NeighbourMean and its gradient match on grids") {
  for (Trial& trial : trials()) {
    for (const Topology topology : {Topology::grid4, Topology::grid8}) {
      for (const Shape& size : {Shape{1, 1}, {1, 6}, {5, 1}, {2, 2}, {3, 4}, {7, 5}, {15, 20}}) {
        check_aggregation(trial, listed_grid(topology, size[0], size[1]));
      }
    }
  }
}

TEST_CASE("NeighbourMean and its gradient match on lists") {
  for (Trial& trial : trials()) {
    for (const Index nodes : {1, 2, 7, 33, 300}) check_aggregation(trial, random_graph(trial, nodes));
    check_aggregation(trial, ListedGraph(Lists(4)));
  }
}

TEST_CASE("ReverseEdges lists each node's listeners in rising order") {
  Trial trial = trials().front();
  for (const ListedGraph& graph : {ListedGraph(Lists(4)), random_graph(trial, 1), random_graph(trial, 7),
                                   random_graph(trial, 300), random_graph(trial, 2100)}) {
    const ListedGraph reversed = graph.reversed();
    trial.check(text(graph.nodes(), " nodes"), [&](Stage& stage) {
      stage.run(op::ReverseEdges{graph.on(stage), stage.out("offsets", reversed.offsets),
                                 stage.out("neighbours", reversed.neighbours)});
    });
  }
}

}  // namespace graphdepth::testing
