#pragma once

// The layers against PyTorch Geometric's float64 results, which oracle/graph_layers.py wrote.

#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>

#include "graphdepth/graph/aggregate.hpp"
#include "graphdepth/graph/layers/gat.hpp"
#include "graphdepth/graph/layers/gcn.hpp"
#include "graphdepth/graph/layers/sage.hpp"
#include "oracle/experiments.hpp"

namespace graphdepth::testing {

inline Results read_geometric_fixture() {
  std::ifstream file(GRAPHDEPTH_SOURCE_DIR "/tests/graph/fixtures/pyg.txt");
  Results fixture;
  std::string name;
  for (std::size_t count = 0; file >> name >> count;) {
    fixture[name].resize(count);
    for (double& value : fixture[name]) file >> value;
  }
  return fixture;
}

using GraphLayer = std::function<AnyTensor(const AnyTensor& x, const Graph&, const AnyTensor& edge_weights)>;

inline GraphLayer graph_layer_named(const std::string& kind, const Scope& scope) {
  if (kind.starts_with("gcn")) {
    return [layer = Gcn(scope, 5, 3), weighted = kind != "gcn"](auto& x, auto& graph, auto& edge_weights) {
      return layer(x, graph, weighted ? edge_weights : AnyTensor());
    };
  }
  if (kind.starts_with("gat")) {
    const Gat layer(scope, 5, 3, kind == "gat" ? GatOptions{2} : GatOptions{3, false, 0.1});
    return [layer](auto& x, auto& graph, auto&) { return layer(x, graph); };
  }
  return [layer = Sage(scope, 5, 3), kind](auto& x, auto& graph, auto&) {
    if (kind == "sage") return layer(x, graph);
    return layer(x, aggregate(x, graph, kind == "sage_sum" ? Aggregation::sum : Aggregation::max));
  };
}

inline Results run_graph_layer(const std::string& kind, const std::vector<double>& listed,
                               const ModuleOptions& options) {
  std::vector<Edge> edges;
  for (std::size_t i = 1; i < listed.size(); i += 2) edges.push_back({Index(listed[i]), Index(listed[i + 1])});
  const Graph graph = Graph::from_edges(Index(listed[0]), edges, options.device);
  const Module module(options);
  const GraphLayer layer = graph_layer_named(kind, module.scope());
  seed_weights(module);
  const auto placed = [&](const AnyTensor& x) { return cast(to_device(x, options.device), options.type); };
  std::vector<Parameter> inputs = module.parameters();
  inputs.push_back({"edge_weights", placed(seeded("edge_weights", {std::ssize(edges)}, 0.1, 2)).with_gradient()});
  const AnyTensor x = placed(seeded("x", {graph.nodes(), 5})).with_gradient();
  const AnyTensor output = layer(x, graph, inputs.back().value);
  output.backward(placed(seeded("output gradient", output.shape())));
  Results results{{"output", numbers(output)}, {"x", numbers(x.gradient())}};
  for (const Parameter& input : inputs) {
    if (input.value.gradient().defined()) results[input.name] = numbers(input.value.gradient());
  }
  return results;
}

/// Every output and gradient, on graphs with isolated nodes, self-loops, repeated edges, no edges and no nodes.
inline void check_against_geometric(const ModuleOptions& options, double allowed) {
  const Results fixture = read_geometric_fixture();
  REQUIRE(fixture.size() > 100);
  std::map<std::string, Results> runs;
  double worst = 0;
  for (const auto& entry : fixture) {
    const std::filesystem::path name = entry.first;  // graph/layer/result
    if (name.filename() == "graph") continue;
    INFO(text(name, " in ", options.type));
    Results& run = runs[name.parent_path()];
    if (run.empty()) {
      run = run_graph_layer(name.parent_path().filename(), fixture.at(*name.begin() / "graph"), options);
    }
    const std::vector<double>& actual = run.at(name.filename());
    REQUIRE(actual.size() == entry.second.size());
    for (std::size_t i = 0; i < actual.size(); ++i) {
      CHECK(std::abs(actual[i] - entry.second[i]) <= allowed);
      worst = std::max(worst, std::abs(actual[i] - entry.second[i]));
    }
  }
  MESSAGE(text(options.type, " on ", options.device, ": off by at most ", worst));
}

}  // namespace graphdepth::testing
