#include "graph/geometric.hpp"
#include "io/scratch.hpp"

namespace graphdepth::testing {

using Floats = std::vector<float>;

TEST_CASE("The graph layers match PyTorch Geometric in output and gradients") {
  for (const InstructionSet instructions : available_instruction_sets()) {
    check_against_geometric({cpu_device(instructions), DType::float32}, 1e-5);
  }
  check_against_geometric({.type = DType::float64}, 1e-7);
}

TEST_CASE("Aggregation follows the edges' order, and ties for a maximum share its gradient") {
  const Graph graph = Graph::from_edges(4, {{1, 3}, {2, 0}, {1, 0}, {3, 0}});
  const auto x = Tensor<float>::from({4, 1}, {7, -2, -2, -5}).with_gradient();
  CHECK(aggregate(x, graph, Aggregation::sum).to_vector() == Floats{-9, 0, 0, -2});
  CHECK(aggregate(x, graph, Aggregation::mean).at({0, 0}) == doctest::Approx(-3));
  CHECK(aggregate(x, graph, Tensor<float>::from({4}, {1, 10, 100, 1000})).to_vector() == Floats{-5220, 0, 0, -2});
  CHECK(gather_source(x, graph).to_vector() == Floats{-2, -2, -2, -5});
  CHECK(gather_target(x, graph).to_vector() == Floats{-5, 7, 7, 7});
  const auto messages = Tensor<float>::from({4, 1}, {1, 2, 4, 8});
  CHECK(aggregate_messages(messages, graph, Aggregation::sum).to_vector() == Floats{14, 0, 0, 1});
  const Tensor<float> largest = aggregate(x, graph, Aggregation::max);
  CHECK(largest.to_vector() == Floats{-2, 0, 0, -2});
  sum(largest).backward();
  CHECK(x.gradient().to_vector() == Floats{0, 1.5, 0.5, 0});
}

TEST_CASE("Grids and k-NN graphs aggregate as the lists of their edges do") {
  const AnyTensor map = seeded("map", {1, 4, 5, 6});
  for (const Graph& graph : {Graph::grid(4, 5), Graph::grid(4, 5, {4}), Graph::nearest(map, {3})}) {
    const Graph listed = Graph::from_edge_index(20, graph.edge_index());
    CHECK(numbers(max(abs(aggregate(map, listed, Aggregation::mean) - neighbour_mean(map, graph))))[0] < 1e-6);
    CHECK(numbers(aggregate(map, listed, Aggregation::max)) == numbers(aggregate(map, graph, Aggregation::max)));
    CHECK(degree(graph).to_vector() == degree(listed).to_vector());
  }
}

TEST_CASE("Leading axes are a batch over one graph") {
  const Graph graph = Graph::from_edge_index({3, 2}, Tensor<std::int32_t>::from({2, 3}, {0, 2, 1, 1, 1, 0}));
  const auto x = Tensor<float>::from({2, 3, 1}, {1, 2, 4, 10, 20, 40});
  CHECK(aggregate(x, graph, Aggregation::mean).shape() == Shape{2, 2, 1});
  CHECK(aggregate(x, graph, Aggregation::mean).to_vector() == Floats{2, 2.5, 20, 25});
  CHECK(aggregate(x, graph, Tensor<float>::from({3}, {1, 2, 3})).to_vector() == Floats{6, 9, 60, 90});
}

TEST_CASE("Degrees, self-loops and reversal keep the order of the edges") {
  using Edges = std::vector<Edge>;
  const Graph graph = Graph::from_edges(3, {{2, 0}, {1, 1}, {1, 0}});
  CHECK(graph.edge_index().to_vector() == std::vector<Index>{2, 1, 1, 0, 1, 0});
  CHECK(degree(graph).to_vector() == Floats{2, 1, 0});
  CHECK(degree<std::int64_t>(graph.reversed()).to_vector() == std::vector<Index>{0, 2, 1});
  CHECK((graph.reversed().edges() == Edges{{0, 2}, {1, 1}, {0, 1}}));
  CHECK((remove_self_loops(graph).edges() == Edges{{2, 0}, {1, 0}}));
  CHECK((add_self_loops(graph).edges() == Edges{{2, 0}, {1, 1}, {1, 0}, {0, 0}, {1, 1}, {2, 2}}));
  CHECK(add_self_loops(Graph::batch({graph, graph})).sizes() == std::vector<Index>{3, 3});
}

TEST_CASE("A batch of graphs gives what each gives alone, and pools each one's nodes") {
  const Graph path = Graph::from_edges(3, {{0, 1}, {1, 2}});
  const Graph batch = Graph::batch({path, Graph::from_edges(0, {}), Graph::grid(1, 2)});
  const AnyTensor x = seeded("x", {5, 5});
  for (const char* kind : {"gcn", "gat", "sage_max", "gatv2", "gin", "edge_conv"}) {
    const Module module;
    const GraphLayer layer = graph_layer_named(kind, module.scope());
    const AnyTensor apart =
        concat({layer({slice(x, 0, 0, 3)}, path), layer({slice(x, 0, 3, 5)}, Graph::grid(1, 2))}, 0);
    CHECK(numbers(max(abs(layer({x}, batch) - apart)))[0] < 1e-6);
  }
  const auto values = Tensor<float>::from({5, 1}, {0, 3, 6, -4, -8}).with_gradient();
  CHECK(pool_graphs(values, batch, Aggregation::sum).to_vector() == Floats{9, 0, -12});
  CHECK(pool_graphs(values, batch, Aggregation::max).to_vector() == Floats{6, 0, -4});
  const Tensor<float> means = pool_graphs(values, batch, Aggregation::mean);
  CHECK(means.to_vector() == Floats{3, 0, -6});
  means.backward(Tensor<float>::from({3, 1}, {3, 5, 8}));
  CHECK(values.gradient().to_vector() == Floats{1, 1, 1, 4, 4});
}

TEST_CASE("Sums and means over millions of nodes, or a hub's neighbours, keep float32's precision") {
  for (const Index nodes : {200'000, 2'000'000}) {
    const Graph graph = Graph::from_edges(nodes, {});
    const auto ones = Tensor<float>::ones({nodes, 1});
    CHECK(std::abs(pool_graphs(ones, graph, Aggregation::mean).item() - 1) < 2e-7);
    CHECK(std::abs(pool_graphs(ones * 0.1, graph, Aggregation::sum).item() / (0.1 * double(nodes)) - 1) < 2e-7);
  }

  constexpr Index leaves = 100'003;
  std::vector<Edge> edges;
  for (Index leaf = 1; leaf <= leaves; ++leaf) edges.insert(edges.end(), {{leaf, 0}, {0, leaf}});
  const Graph star = Graph::from_edges(leaves + 1, edges);
  const auto check_hub = [&](const auto& reduce) {
    const auto x = Tensor<float>::ones({leaves + 1, 3}).with_gradient();
    const Tensor<float> y = reduce(x);
    CHECK(std::abs(y.at({0, 2}) - 1) < 2e-7);
    y.backward(full_like(y, 0.1));
    CHECK(std::abs(x.gradient().at({0, 2}) / (0.1 * leaves) - 1) < 2e-7);
  };
  check_hub([&](const auto& x) { return neighbour_mean(x, star); });
  check_hub([&](const auto& x) { return aggregate(x, star, Aggregation::mean); });
  check_hub([&](const auto& x) { return aggregate(x, star, Aggregation::max); });
}

TEST_CASE("The k-NN graph of a point cloud is that of a brute-force search") {
  for (const Index nodes : {0, 1, 2, 5, 203}) {
    const AnyTensor points = seeded("points", {nodes, 3});
    const std::vector<double> at = numbers(points);
    std::vector<std::pair<Index, Index>> expected;
    for (Index target = 0; target < nodes; ++target) {
      std::vector<std::pair<double, Index>> others;
      for (Index source = 0; source < nodes; ++source) {
        const auto offset = [&](Index axis) { return at[3 * source + axis] - at[3 * target + axis]; };
        if (source != target) others.emplace_back(std::hypot(offset(0), offset(1), offset(2)), source);
      }
      std::ranges::sort(others);
      for (Index i = 0; i < std::min<Index>(8, nodes - 1); ++i) expected.emplace_back(others[i].second, target);
    }
    const Graph graph = Graph::nearest_points(points, 8);
    std::vector<std::pair<Index, Index>> found;
    for (const Edge& edge : graph.edges()) found.emplace_back(edge.from, edge.to);
    CHECK(graph.nodes() == nodes);
    CHECK((found == expected));
  }
  for (const Shape& shape : {Shape{1, 1, 50, 3}, {2, 50, 1, 3}, {50, 3}})
    check_refused([&] { Graph::nearest(seeded("points", shape), {8}); }, {"Graph::nearest_points"});
}

TEST_CASE("Point graphs stay within each cloud, and may be bipartite or bounded by a radius") {
  using Edges = std::vector<Edge>;
  const auto points = Tensor<float>::from({6, 1}, {0, 1, 3, 0.5, 2, 7});
  const PointGraphOptions clouds{.sizes = {3, 0, 1, 2}};
  CHECK((Graph::nearest_points(points, 1, clouds).edges() == Edges{{1, 0}, {0, 1}, {1, 2}, {5, 4}, {4, 5}}));
  CHECK(Graph::nearest_points(points, 1, clouds).sizes() == clouds.sizes);
  CHECK((Graph::radius(points, 2, 32, clouds).edges() == Edges{{1, 0}, {0, 1}}));
  CHECK((Graph::radius(reshape(points, {2, 3, 1}), 1.6, 1).edges() == Edges{{1, 0}, {0, 1}, {4, 3}, {3, 4}}));
  CHECK((Graph::radius(points, 0.1, 4, {.loop = true}).edges() == add_self_loops(Graph::from_edges(6, {})).edges()));
  const Graph to_queries = Graph::nearest_points(points, 2, {.queries = Tensor<float>::from({2, 1}, {6, 0.4F})});
  CHECK((to_queries.edges() == Edges{{5, 0}, {2, 0}, {3, 1}, {0, 1}}));
  CHECK(aggregate(points, to_queries, Aggregation::sum).to_vector() == Floats{10, 0.5});
  check_refused([&] { Graph::nearest_points(points, 1, {.sizes = {3, 4}}); }, {"6 points"});
  check_refused([&] { Graph::radius(points, 0); }, {"positive"});
}

TEST_CASE("GCN gives zero, not NaN, to a node whose weights are all zero") {
  const Module module;
  const auto weights = Tensor<float>::from({2}, {0, 1}).with_gradient();
  const AnyTensor y = Gcn(module.scope(), 2, 1)(seeded("x", {2, 2}), Graph::from_edges(2, {{0, 0}, {0, 1}}), weights);
  sum(y).backward();
  CHECK(numbers(y)[0] == 0);
  CHECK(sum(is_finite(weights.gradient())).item() == 2);
}

TEST_CASE("Dropout drops its fraction in training, afresh for each call and layer, and repeats with its seed") {
  const auto draws = [](std::uint64_t seed) {
    Module module({.seed = seed});
    const Dropout first(module.scope("first"), 0.75);
    const Dropout second(module.scope("second"), 0.75);
    const auto x = Tensor<float>::ones({4000}).with_gradient();
    CHECK(first(x).to_vector() == x.to_vector());
    module.train();
    const Tensor<float> y = first(x);
    sum(y).backward();
    CHECK(x.gradient().to_vector() == y.to_vector());
    return std::vector{y.to_vector(), first(x).to_vector(), second(x).to_vector()};
  };
  const std::vector<Floats> masks = draws(1);
  CHECK(std::ranges::count(masks[0], 4) + std::ranges::count(masks[0], 0) == 4000);
  CHECK(std::abs(std::ranges::count(masks[0], 4) - 1000) < 110);  // four deviations
  CHECK(masks[0] != masks[1]);
  CHECK(masks[0] != masks[2]);
  CHECK(masks == draws(1));
  CHECK(masks != draws(2));
}

TEST_CASE("Graph layers name what does not fit") {
  const Module module;
  const Graph graph = Graph::from_edges(3, {{0, 1}});
  const Gcn gcn(module.scope("gcn"), 5, 3);
  check_refused([&] { gcn(seeded("x", {4, 5}), graph); }, {"GCN", "3 nodes", "[4, 5]"});
  check_refused([&] { gcn(seeded("x", {3, 5}), graph, seeded("w", {2})); }, {"1 edges", "[2]"});
  check_refused([&] { aggregate_messages(seeded("m", {2, 5}), graph, Aggregation::sum); }, {"1 edges", "[2, 5]"});
  check_refused([&] { Gat(module.scope("gat"), 5, 3, {.heads = 0}); }, {"at least one head"});
  const auto edge_index = Tensor<std::int64_t>::from({2, 2}, {0, 3, 1, 0});
  check_refused([&] { Graph::from_edge_index(3, edge_index); }, {"index 3", "edge 1", "3 nodes"});
  check_refused([&] { Graph::from_edge_index(9, edge_index - 1); }, {"index -1"});
  check_refused([&] { Graph::from_edge_index(4, cast<float>(edge_index)); }, {"[2, edges]", "float32"});
  const Graph bipartite = Graph::from_edge_index({4, 2}, edge_index);
  check_refused([&] { gcn(seeded("x", {4, 5}), bipartite); }, {"bipartite"});
  check_refused([&] { Sage(module.scope("sage"), 5, 3)(seeded("x", {4, 5}), bipartite); }, {"its targets"});
  check_refused([&] { GatV2(module.scope("v2"), 5, 3)(seeded("x", {3, 5}), graph, seeded("e", {1, 2})); },
                {"edge_dim"});
  check_refused([&] { Dropout(module.scope(), 1); }, {"[0, 1)"});
}

}  // namespace graphdepth::testing
