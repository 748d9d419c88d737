// The library's side of graph_layers.py and graph_workloads.py. Prints the median seconds of a run, and a number that
// the peer should match. Usage: bench_graph_layers gcn|gat|sage NODES EDGES THREADS ROUNDS
//                           or: bench_graph_layers WORKLOAD FILE THREADS ROUNDS

#include <algorithm>
#include <graphdepth/gnn.hpp>
#include <print>

#include "bench/graph_workloads.hpp"
#include "bench/seconds.hpp"
#include "tests/oracle/seeded.hpp"

namespace gd = graphdepth;

/// The first run, which prepares the graph, is not timed.
double median_seconds(const std::function<void()>& run, int rounds) {
  run();
  std::vector<double> times(rounds);
  for (double& time : times) time = gd::bench::seconds_of(run);
  std::ranges::sort(times);
  return times[times.size() / 2];
}

/// A forward and backward pass, and the norm of the input's gradient.
void time_layer(const std::vector<std::string>& arguments) {
  constexpr gd::Index channels = 64, heads = 4;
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
  const double seconds = median_seconds(run, std::stoi(arguments.at(4)));
  std::println("{} {}", seconds, sqrt(sum(pow(gd::cast<double>(x.gradient()), 2))).item());
}

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() != 4) {
    time_layer(arguments);
    return 0;
  }
  gd::set_cpu_threads(std::stoi(arguments[2]));
  const gd::bench::Workload workload = gd::bench::workload_named(arguments[0], gd::load_tensors(arguments[1]));
  double result = 0;
  const double seconds = median_seconds([&] { result = workload(); }, std::stoi(arguments[3]));
  std::println("{} {}", seconds, result);
}
