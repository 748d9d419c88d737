// The library's side of graph_layers.py. Prints the median seconds of a forward and backward pass, and the norm of the
// input's gradient. Usage: bench_graph_layers gcn|gat|sage NODES EDGES THREADS ROUNDS

#include <algorithm>
#include <graphdepth/graph/layers/gat.hpp>
#include <graphdepth/graph/layers/gcn.hpp>
#include <graphdepth/graph/layers/sage.hpp>
#include <print>

#include "bench/seconds.hpp"
#include "tests/oracle/seeded.hpp"

namespace gd = graphdepth;

int main(int argc, char** argv) {
  constexpr gd::Index channels = 64, heads = 4;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const gd::Index nodes = std::stol(arguments.at(1));
  gd::Random random = gd::testing::random_named("edges");
  std::vector<gd::Edge> edges(std::stol(arguments.at(2)));
  for (gd::Edge& edge : edges) edge = {random.below(nodes), random.below(nodes)};
  const gd::Graph graph = gd::Graph::from_edges(nodes, edges);
  gd::set_cpu_threads(std::stoi(arguments.at(3)));

  const gd::Module module;
  std::function<gd::AnyTensor(const gd::AnyTensor&, const gd::Graph&)> layer;
  if (arguments[0] == "gcn") layer = gd::Gcn(module.scope(), channels, channels);
  if (arguments[0] == "gat") layer = gd::Gat(module.scope(), channels, channels / heads, {.heads = heads});
  if (arguments[0] == "sage") layer = gd::Sage(module.scope(), channels, channels);
  gd::testing::seed_weights(module);
  const gd::AnyTensor x = gd::testing::seeded("x", {nodes, channels}).with_gradient();
  const gd::AnyTensor dy = gd::testing::seeded("output gradient", {nodes, channels});

  const auto run = [&] {
    x.clear_gradient();
    layer(x, graph).backward(dy);
  };
  run();
  std::vector<double> times(std::stoi(arguments.at(4)));
  for (double& time : times) time = gd::bench::seconds_of(run);
  std::ranges::sort(times);
  std::println("{} {}", times[times.size() / 2], sqrt(sum(pow(gd::cast<double>(x.gradient()), 2))).item());
}
