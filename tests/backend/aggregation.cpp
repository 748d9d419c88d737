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

  explicit ListedGraph(Lists sources, op::Adjacency as_grid = {})
      : lists(std::move(sources)), grid(std::move(as_grid)) {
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
    Lists transposed(nodes());
    for (Index node = 0; node < nodes(); ++node) {
      for (const Index neighbour : lists[node]) transposed[neighbour].push_back(node);
    }
    return ListedGraph(transposed, grid);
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

/// With isolated nodes, self-loops, repeated edges and one node that is a source of nearly all.
Lists random_lists(Trial& trial, Index rows, Index nodes) {
  Lists lists(rows);
  for (Index row = 0; row < rows && nodes > 0; ++row) {
    const Index degree = trial.one_of({0, 1, 2, 5, 5, 40});
    for (Index i = 0; i < degree; ++i) {
      lists[row].push_back(
          trial.one_of({row % nodes, nodes / 2, trial.random.below(nodes), trial.random.below(nodes)}));
    }
  }
  return lists;
}

ListedGraph random_graph(Trial& trial, Index nodes) { return ListedGraph(random_lists(trial, nodes, nodes)); }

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

/// Lists as a sparse matrix, with its entries numbered from the last.
struct ListedMatrix : ListedGraph {
  Index columns;
  Array numbers = neighbours;

  ListedMatrix(const Lists& rows, Index column_count) : ListedGraph(rows), columns(column_count) {
    for (Index at = 0; at < entries(); ++at) numbers[at] = Rounded::exact(static_cast<double>(entries() - 1 - at));
  }

  Index entries() const { return neighbours.size(); }
  op::Csr on(Stage& stage) const { return {stage.in(offsets), stage.in(neighbours), stage.in(numbers)}; }

  /// Calls `visit(row, column, number, whether it is its row's first)`.
  void for_each_entry(const std::function<void(Index, Index, Index, bool)>& visit) const {
    Index number = entries();
    for (Index row = 0; row < nodes(); ++row) {
      for (const Index& column : lists[row]) visit(row, column, --number, &column == lists[row].data());
    }
  }
};

void check_matrices(const std::function<void(Trial&, const ListedMatrix&)>& check) {
  for (Trial& trial : trials()) {
    for (const Shape& size : {Shape{1, 1}, {3, 0}, {2, 9}, {7, 7}, {33, 5}, {90, 120}}) {
      check(trial, ListedMatrix(random_lists(trial, size[0], size[1]), size[1]));
    }
    Lists hubs;  // A GPU reduces long rows in chunks of 128 entries.
    for (const Index degree : {128, 0, 127, 1, 129, 3, 700, 0}) {
      for (Index& column : hubs.emplace_back(degree)) column = trial.random.below(50);
    }
    check(trial, ListedMatrix(hubs, 50));
  }
}

void check_aggregate(Trial& trial, const ListedMatrix& matrix, Reduction reduction, bool weighted) {
  const Index heads = trial.between(1, 3);
  const Index width = trial.one_of({1, 3, 8, 17, 32});
  const Index channels = heads * width;
  Array x = trial.uniform({matrix.columns, heads, width});
  if (x.size() > 2) x[trial.random.below(x.size())] = not_a_number;
  const Array weights = trial.uniform(acc_type(trial.type), {matrix.entries(), heads});
  Array y(x.type, {matrix.nodes(), heads, width});
  matrix.for_each_entry([&](Index row, Index column, Index number, bool first) {
    for (Index i = 0; i < channels; ++i) {
      Rounded& total = y[row * channels + i];
      const Rounded term = x[column * channels + i] * (weighted ? weights[number * heads + i / width] : 1);
      const bool wins = reduction == Reduction::max ? term.value > total.value : term.value < total.value;
      if (reduction == Reduction::sum) {
        total += term;
      } else if (first || wins || std::isnan(term.value)) {
        total = Rounded::exact(term.value);
      }
    }
  });
  trial.check(text("reduction ", static_cast<int>(reduction), " of ", x.shape, " to ", y.shape), [&](Stage& stage) {
    stage.run(op::Aggregate{reduction, matrix.on(stage), stage.in(x), weighted ? stage.in(weights) : View(),
                            stage.out("y", y)});
  });
}

}  // namespace

TEST_CASE("Aggregate sums with and without weights, finds extremes, and gives zero for an empty row") {
  check_matrices([](Trial& trial, const ListedMatrix& matrix) {
    check_aggregate(trial, matrix, Reduction::sum, true);
    for (const Reduction reduction : {Reduction::sum, Reduction::max, Reduction::min}) {
      check_aggregate(trial, matrix, reduction, false);
    }
  });
}

TEST_CASE("Sddmm gives a dot product for each entry and head") {
  check_matrices([](Trial& trial, const ListedMatrix& matrix) {
    if (matrix.entries() == 0) return;
    const Index heads = trial.between(1, 3);
    const Index width = trial.channels();
    const Array a = trial.uniform({matrix.nodes(), heads, width});
    const Array b = trial.uniform({matrix.columns, heads, width});
    Array y(acc_type(a.type), {matrix.entries(), heads});
    matrix.for_each_entry([&](Index row, Index column, Index number, bool /*first*/) {
      for (Index i = 0; i < heads * width; ++i) {
        y[number * heads + i / width] += a[row * heads * width + i] * b[column * heads * width + i];
      }
    });
    trial.check(text(a.shape, " with ", b.shape), [&](Stage& stage) {
      stage.run(op::Sddmm{matrix.on(stage), stage.in(a), stage.in(b), stage.out("y", y)});
    });
  });
}

TEST_CASE("AggregateTies counts, and sums over, the entries whose values are equal") {
  check_matrices([](Trial& trial, const ListedMatrix& matrix) {
    const Index channels = trial.channels();
    const Array own = trial.among({matrix.nodes(), channels}, {0, 1, 2, not_a_number});
    const Array other = trial.among({matrix.columns, channels}, {0, 1, 2, not_a_number});
    const Array x = trial.uniform(other.shape);
    Array counts(x.type, own.shape);
    Array sums(x.type, own.shape);
    matrix.for_each_entry([&](Index row, Index column, Index /*number*/, bool /*first*/) {
      for (Index i = 0; i < channels; ++i) {
        if (own[row * channels + i].value != other[column * channels + i].value) continue;
        ++counts[row * channels + i].value;
        sums[row * channels + i] += x[column * channels + i];
      }
    });
    trial.check(text(own.shape, " against ", other.shape), [&](Stage& stage) {
      op::AggregateTies call{matrix.on(stage), stage.in(own), stage.in(other), {}, stage.out("counts", counts)};
      stage.run(call);
      call.x = stage.in(x);
      call.y = stage.out("sums", sums);
      stage.run(call);
    });
  });
}

TEST_CASE("DropoutMask follows one stream of random numbers through its calls") {
  for (Trial& trial : trials()) {
    for (const double probability : {0.0, 0.25, 0.9}) {
      const Index seed = trial.between(0, 1000);
      Random random(seed);
      std::vector<Array> masks = {{trial.type, {3, 7}}, {trial.type, {9001}}};
      for (Array& mask : masks) {
        for (Rounded& factor : mask.values) {
          factor = random.uniform() < probability ? Rounded() : 1 / (1 - Rounded(probability));
        }
      }
      const Array before = Array::exactly(DType::int64, {}, {static_cast<double>(seed)});
      const Array after(DType::int64, {}, Rounded::unspecified());
      trial.check(text("a probability of ", probability), [&](Stage& stage) {
        const View state = stage.in_out("state", before, after);
        for (const Array& mask : masks) stage.run(op::DropoutMask{state, stage.out("mask", mask), probability});
      });
    }
  }
}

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
    Lists star(303, {0});  // The CPU sums more than 256 terms in double.
    for (Index leaf = 1; leaf < std::ssize(star); ++leaf) star[0].push_back(leaf);
    check_aggregation(trial, ListedGraph(star));
  }
}

TEST_CASE("ReverseEdges lists each node's targets in rising order") {
  Trial trial = trials().front();
  for (const ListedGraph& graph : {ListedGraph(Lists(4)), random_graph(trial, 1), random_graph(trial, 7),
                                   random_graph(trial, 300), random_graph(trial, 4200)}) {
    const ListedGraph reversed = graph.reversed();
    trial.check(text(graph.nodes(), " nodes"), [&](Stage& stage) {
      stage.run(op::ReverseEdges{graph.on(stage), stage.out("offsets", reversed.offsets),
                                 stage.out("neighbours", reversed.neighbours)});
    });
  }
}

}  // namespace graphdepth::testing
