#include "graphdepth/compile/compile.hpp"

#include <ranges>
#include <thread>

#include "io/scratch.hpp"
#include "library/examples.hpp"
#include "support/shipped_files.hpp"

namespace graphdepth::testing {
namespace {

struct GraphNetwork : Module {
  Gcn first{scope("first"), 64, 96};
  Dropout dropout{scope("dropout"), 0.5};
  Sage second{scope("second"), 96, 96};
  Gat third{scope("third"), 96, 4, {.heads = 2}};

  Tensor<float> operator()(const Tensor<float>& x, const Graph& graph) const {
    return third(second(dropout(relu(first(x, graph))), graph, Activation::relu), graph);
  }
};

Graph ring_of(Index nodes, Index step = 1) {
  std::vector<Edge> edges(nodes);
  for (Index i = 0; i < nodes; ++i) edges[i] = {i, (i + step) % nodes};
  return Graph::from_edges(nodes, edges);
}

Tensor<float> features_of(Index nodes) { return Tensor<float>(seeded(text(nodes), {nodes, 64})); }

double off_by(const AnyTensor& got, const AnyTensor& expected) {
  REQUIRE(got.shape() == expected.shape());
  return map_error(Tensor<float>(got).to_vector(), Tensor<float>(expected).to_vector());
}

}  // namespace

TEST_CASE("A compiled module is traced once for each shape and graph, and its results are the caller's") {
  const GraphNetwork network;
  const auto fast = compile(network, {.cache_size = 3});
  const Graph graphs[] = {ring_of(9), ring_of(9, 2), ring_of(30)};
  std::array<Tensor<float>, 6> results;
  for (Index i = 0; i < 6; ++i) results[i] = fast(features_of(graphs[i % 3].nodes()) * double(i), graphs[i % 3]);
  for (Index i = 1; i < 6; ++i)
    CHECK(off_by(results[i], network(features_of(graphs[i % 3].nodes()) * double(i), graphs[i % 3])) < 1e-5);
  CHECK(fast.traces() == 3);
  fast(features_of(4), ring_of(4));
  fast(features_of(9), graphs[0]);
  CHECK(fast.traces() == 5);
  CHECK(fast(features_of(0), ring_of(0)).shape() == Shape{0, 8});
}

TEST_CASE("A compiled function follows training, and assignments to what it captures") {
  GraphNetwork network;
  Graph graph = ring_of(9);
  auto scale = Tensor<float>::full({}, 2);
  double shift = 0;
  const auto eager = [&](const Tensor<float>& x) { return network(x, graph) * scale + shift; };
  const auto fast = compile(eager);
  const Tensor<float> x = features_of(9);
  const auto check_same = [&] { CHECK(off_by(fast(x), eager(x)) < 1e-5); };
  Adam optimizer(network.parameters(), {.learning_rate = 0.1});
  for (int step = 0; step < 3; ++step) {
    check_same();
    optimizer.backward(mean(pow(network(x, graph), 2)));
    optimizer.step();
  }
  check_same();
  scale.fill(3);
  check_same();
  CHECK(fast.traces() == 4);
  scale = Tensor<float>::full({}, -1);
  check_same();
  graph = ring_of(9, 4);
  check_same();
  shift = 1;
  fast.reset();
  check_same();
  network.train();
  fast.reset();
  check_refused([&] { fast(x); }, {"eval()"});
}

TEST_CASE("Arguments and results may be nested, absent, strided or no tensors") {
  struct Pair {
    Tensor<float> sum;
    AnyTensor absent;
  };
  const auto fast = compile([](const std::vector<Tensor<float>>& terms, const AnyTensor& bias, double factor) {
    Tensor<float> total = terms[0] * factor;
    for (const Tensor<float>& term : terms | std::views::drop(1)) total = total + term;
    return std::tuple(Pair{bias.defined() ? total + bias : total, {}}, terms, terms.size());
  });
  const auto x = Tensor<float>::from({2, 2}, {1, 2, 3, 4});
  const auto [pair, echoed, count] = fast(std::vector{x, transpose(x)}, AnyTensor(), 10.0);
  CHECK(pair.sum.to_vector() == std::vector<float>{11, 23, 32, 44});
  CHECK(!pair.absent.defined());
  CHECK(echoed.at(1).to_vector() == std::vector<float>{1, 3, 2, 4});
  CHECK(count == 2);
  CHECK(std::get<0>(fast(std::vector{x}, AnyTensor(x), 10.0)).sum.to_vector() == std::vector<float>{11, 22, 33, 44});
  CHECK(std::get<0>(fast(std::vector{x}, AnyTensor(x), 1.0)).sum.to_vector() == std::vector<float>{2, 4, 6, 8});

  const auto outer = compile([&](const Tensor<float>& y) { return std::get<0>(fast(std::vector{y}, y, 2.0)).sum; });
  CHECK(outer(x).to_vector() == std::vector<float>{3, 6, 9, 12});
  const auto fast_model = compile(small_model());
  const AnyTensor image = seeded("image", {1, 32, 32, 3});
  CHECK(off_by(fast_model(image).depth, small_model()(image).depth) < 1e-4);
}

TEST_CASE("A compiled function writes its arguments as the eager one does, unless they are aliased") {
  const auto state = Tensor<float>::ones({2});
  const auto fast = compile([&](const Tensor<float>& written, const Tensor<float>& read) {
    written.copy_from(written + state);
    state.copy_from(read);
    return written * read;
  });
  const auto x = Tensor<float>::from({2}, {1, 2});
  CHECK(fast(x, x * 2).to_vector() == std::vector<float>{4, 12});
  CHECK(x.to_vector() == std::vector<float>{2, 3});
  CHECK(state.to_vector() == std::vector<float>{2, 4});
  check_refused([&] { fast(x, x); }, {"clone()"});
  check_refused([&] { fast(state, x); }, {"clone()"});
  check_refused([&] { fast(x, state); }, {"clone()"});
}

TEST_CASE("Threads share a compiled function") {
  const GraphNetwork network;
  const auto fast = compile(network);
  const Graph graphs[] = {ring_of(20), ring_of(33)};
  std::array<Tensor<float>, 4> results;
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      threads.emplace_back([&, i] {
        for (int run = 0; run < 10; ++run)
          results[i] = fast(features_of(graphs[i % 2].nodes()) + double(i), graphs[i % 2]);
      });
    }
  }
  for (std::size_t i = 0; i < results.size(); ++i)
    CHECK(off_by(results[i], network(features_of(graphs[i % 2].nodes()) + double(i), graphs[i % 2])) < 1e-5);
}

TEST_CASE("One option gives a compiled function and a predictor their precision") {
  const GraphNetwork network;
  const Graph graph = ring_of(50);
  const Tensor<float> x = features_of(50);
  std::vector precisions{Precision::named("int8")};
  if (cpu_has_bfloat16()) precisions.push_back(Precision::bfloat16);
  for (const Precision& precision : precisions) {
    const double error = off_by(compile(network, {precision})(x, graph), network(x, graph));
    CHECK(error > 1e-4);
    CHECK(error < 0.05);
  }
  check_refused([&] { compile(network, {Precision::float16})(x, graph); }, {"float16"});
  check_refused([] { Precision::named("int4"); }, {"'int4'"});

  const auto predict = [](const PredictorOptions& options) {
    return Predictor::load(shipped_weights, options).predict(waves(30, 40)).depth.values;
  };
  CHECK(predict({.precision = Precision::int8}) == predict({.device = cpu_int8_device()}));
}

}  // namespace graphdepth::testing
