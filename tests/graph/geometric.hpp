#pragma once

// The layers against PyTorch Geometric's float64 results, which oracle/graph_layers.py wrote.

#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>

#include "graphdepth/gnn.hpp"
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

/// `targets` is for a bipartite graph.
struct GraphInputs {
  AnyTensor x, targets{}, edge_weights{}, edge_attr{};
};
using GraphLayer = std::function<AnyTensor(const GraphInputs&, const Graph&)>;

inline auto perceptron(const Scope& scope, Index inputs) {
  return [first = Linear(scope / 0, inputs, 4), last = Linear(scope / 2, 4, 3)](const AnyTensor& x) {
    return last(tanh(first(x)));
  };
}

inline GraphLayer on_either_kind_of_graph(const auto& layer) {
  return [layer](const GraphInputs& in, const Graph& graph) {
    return in.targets.defined() ? layer(in.x, in.targets, graph) : layer(in.x, graph);
  };
}

inline GraphLayer graph_layer_named(const std::string& kind, const Scope& scope) {
  const Index target_inputs = kind.ends_with("_unequal") ? 4 : 0;
  const bool loops = !kind.contains("no_loops");
  if (kind.starts_with("gcn")) {
    return [layer = Gcn(scope, 5, 3), weighted = kind != "gcn"](const GraphInputs& in, const Graph& graph) {
      return layer(in.x, graph, weighted ? in.edge_weights : AnyTensor());
    };
  }
  if (kind.starts_with("gatv2")) {
    const GatV2 layer(scope, 5, 3,
                      {.heads = loops ? 2 : 1,
                       .concat = kind != "gatv2_edges",
                       .add_self_loops = loops,
                       .edge_dim = kind.ends_with("_edges") ? 2 : 0,
                       .target_inputs = target_inputs});
    return [layer](const GraphInputs& in, const Graph& graph) {
      const AnyTensor edge_attr = layer.edge ? in.edge_attr : AnyTensor();
      return in.targets.defined() ? layer(in.x, in.targets, graph, edge_attr) : layer(in.x, graph, edge_attr);
    };
  }
  if (kind == "gat_averaged") return on_either_kind_of_graph(Gat(scope, 5, 3, {3, false, 0.1}));
  if (kind.starts_with("gat")) return on_either_kind_of_graph(Gat(scope, 5, 3, {.heads = 2, .add_self_loops = loops}));
  if (kind == "gin") return on_either_kind_of_graph(Gin(scope, perceptron(scope / "nn", 5), {.train_eps = true}));
  if (kind == "edge_conv") return on_either_kind_of_graph(EdgeConv{perceptron(scope / "nn", 10)});
  if (kind == "softmax_edges") {
    return [](const GraphInputs& in, const Graph& graph) {
      return edge_softmax(in.edge_attr * gather_source(slice(in.x, 1, 0, 2), graph), graph);
    };
  }
  const Sage layer(scope, 5, kind == "sage_narrow" ? 2 : 3, {target_inputs});
  if (kind != "sage_sum" && kind != "sage_max") return on_either_kind_of_graph(layer);
  return [layer, how = kind == "sage_sum" ? Aggregation::sum : Aggregation::max](
             const GraphInputs& in, const Graph& graph) { return layer(in.x, aggregate(in.x, graph, how)); };
}

inline Graph fixture_graph(const std::string& name, const Results& fixture, const Device& device) {
  const std::vector<double>& listed = fixture.at(name + "/graph");
  const auto pairs =
      Tensor<std::int64_t>::generate({std::ssize(listed) / 2, 2}, [&](Index i) { return listed[i + 1]; }, device);
  const auto targets = fixture.find(name + "/targets");
  if (targets == fixture.end()) return Graph::from_edge_index(Index(listed[0]), transpose(pairs));
  return Graph::from_edge_index({Index(listed[0]), Index(targets->second[0])}, transpose(pairs));
}

inline Results run_graph_layer(const std::string& kind, const Graph& graph, const ModuleOptions& options) {
  const Module module(options);
  const GraphLayer layer = graph_layer_named(kind, module.scope());
  seed_weights(module);
  std::vector<Parameter> inputs = module.parameters();
  const auto input = [&](const char* name, const Shape& shape, double low = -1, double high = 1) {
    const AnyTensor values = cast(to_device(seeded(name, shape, low, high), options.device), options.type);
    return inputs.emplace_back(name, values.with_gradient()).value;
  };
  const AnyTensor output =
      layer({input("x", {graph.source_nodes(), 5}),
             graph.is_bipartite() ? input("targets", {graph.nodes(), kind.ends_with("_unequal") ? 4 : 5}) : AnyTensor(),
             input("edge_weights", {graph.num_edges()}, 0.1, 2), input("edge_attr", {graph.num_edges(), 2})},
            graph);
  output.backward(cast(to_device(seeded("output gradient", output.shape()), options.device), options.type));
  Results results{{"output", numbers(output)}};
  for (const Parameter& leaf : inputs) {
    if (leaf.value.gradient().defined()) results[leaf.name] = numbers(leaf.value.gradient());
  }
  return results;
}

/// Every output and gradient, on graphs with isolated nodes, self-loops, repeated edges, no edges and no nodes,
/// and on bipartite ones.
inline void check_against_geometric(const ModuleOptions& options, double allowed) {
  const Results fixture = read_geometric_fixture();
  REQUIRE(fixture.size() > 100);
  std::map<std::string, Results> runs;
  double worst = 0;
  for (const auto& entry : fixture) {
    const std::filesystem::path name = entry.first;  // graph/layer/result
    if (!name.parent_path().has_parent_path()) continue;
    INFO(text(name, " in ", options.type));
    Results& run = runs[name.parent_path()];
    if (run.empty()) {
      run = run_graph_layer(name.parent_path().filename(), fixture_graph(*name.begin(), fixture, options.device),
                            options);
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
