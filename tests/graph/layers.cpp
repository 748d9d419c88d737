#include "graph/geometric.hpp"
#include "io/scratch.hpp"

namespace graphdepth::testing {

using Floats = std::vector<float>;

TEST_CASE("GCN, GAT and GraphSAGE match PyTorch Geometric in output and gradients") {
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

TEST_CASE("Grids and k-NN graphs aggregate as their own mean does") {
  const AnyTensor map = seeded("map", {1, 4, 5, 6});
  for (const Graph& graph : {Graph::grid(4, 5), Graph::grid(4, 5, {4}), Graph::nearest(map, {3})}) {
    CHECK(numbers(max(abs(aggregate(map, graph, Aggregation::mean) - neighbour_mean(map, graph))))[0] < 1e-6);
  }
}

TEST_CASE("A batch of graphs gives what each gives alone, and pools each one's nodes") {
  const Graph path = Graph::from_edges(3, {{0, 1}, {1, 2}});
  const Graph batch = Graph::batch({path, Graph::from_edges(0, {}), Graph::grid(1, 2)});
  const AnyTensor x = seeded("x", {5, 5});
  for (const char* kind : {"gcn", "gat", "sage_max"}) {
    const Module module;
    const GraphLayer layer = graph_layer_named(kind, module.scope());
    const AnyTensor apart =
        concat({layer(slice(x, 0, 0, 3), path, {}), layer(slice(x, 0, 3, 5), Graph::grid(1, 2), {})}, 0);
    CHECK(numbers(max(abs(layer(x, batch, {}) - apart)))[0] < 1e-6);
  }
  const auto values = Tensor<float>::from({5, 1}, {0, 3, 6, -4, -8}).with_gradient();
  CHECK(pool_graphs(values, batch, Aggregation::sum).to_vector() == Floats{9, 0, -12});
  CHECK(pool_graphs(values, batch, Aggregation::max).to_vector() == Floats{6, 0, -4});
  const Tensor<float> means = pool_graphs(values, batch, Aggregation::mean);
  CHECK(means.to_vector() == Floats{3, 0, -6});
  means.backward(Tensor<float>::from({3, 1}, {3, 5, 8}));
  CHECK(values.gradient().to_vector() == Floats{1, 1, 1, 4, 4});
}

TEST_CASE("GCN gives zero, not NaN, to a node whose weights are all zero") {
  const Module module;
  const auto weights = Tensor<float>::from({2}, {0, 1}).with_gradient();
  const AnyTensor y = Gcn(module.scope(), 2, 1)(seeded("x", {2, 2}), Graph::from_edges(2, {{0, 0}, {0, 1}}), weights);
  sum(y).backward();
  CHECK(numbers(y)[0] == 0);
  CHECK(sum(is_finite(weights.gradient())).item() == 2);
}

TEST_CASE("Dropout drops its share in training, afresh for each call and layer, and repeats with its seed") {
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
  check_refused([&] { Dropout(module.scope(), 1); }, {"[0, 1)"});
}

}  // namespace graphdepth::testing
