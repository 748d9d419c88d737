#pragma once

// The library's side of graph_workloads.py.

#include <functional>
#include <graphdepth/gnn.hpp>
#include <graphdepth/serialize/tensors.hpp>
#include <string>

namespace graphdepth::bench {

/// One run, which gives a number that shows whether both sides did the same work.
using Workload = std::function<double()>;

/// A training step on the whole graph, which gives its loss.
template <class Layer>
Workload cora_epoch(const TensorMap& file, Module module, const Layer& first, const Layer& second,
                    double dropout_rate) {
  const Dropout dropout(module.scope("dropout"), dropout_rate);
  const AnyTensor x = file.at("x"), train = file.at("train"), labels = index_select(file.at("y"), 0, train);
  const Graph graph = Graph::from_edge_index(x.dim(0), file.at("edges"));
  module.train();
  const auto optimizer =
      std::make_shared<Adam>(module.parameters(), AdamOptions{.learning_rate = 0.01, .weight_decay = 5e-4});
  return [=] {
    const AnyTensor hidden = first(dropout(x), graph);
    const AnyTensor logits = second(dropout(std::same_as<Layer, Gat> ? elu(hidden) : relu(hidden)), graph);
    const Tensor<float> loss = cross_entropy(index_select(logits, 0, train), labels);
    optimizer->backward(loss);
    optimizer->step();
    return loss.item();
  };
}

/// A pass of two GraphSAGE layers over every node, which gives the number of edges that it sampled.
inline Workload sampled_epoch(const TensorMap& file) {
  const Module module;
  const AnyTensor x = file.at("x"), y = file.at("y");
  const Sage first(module.scope("first"), x.dim(1), 128);
  const Sage second(module.scope("second"), 128, 16);
  const auto optimizer = std::make_shared<Adam>(module.parameters(), AdamOptions{.learning_rate = 0.01});
  NeighborLoader loader(Graph::from_edge_index(x.dim(0), file.at("edges")),
                        {.num_neighbors = {10, 5}, .batch_size = 1024, .shuffle = true});
  return [=] mutable {
    Index edges = 0;
    for (const SampledBatch& batch : loader) {
      const AnyTensor hidden = first(index_select(x, 0, batch.n_id), batch.blocks[0], Activation::relu);
      const AnyTensor labels = index_select(y, 0, slice(batch.n_id, 0, 0, batch.batch_size));
      optimizer->backward(cross_entropy(second(hidden, batch.blocks[1]), labels));
      optimizer->step();
      edges += batch.graph.num_edges();
    }
    return double(edges);
  };
}

inline Workload workload_named(const std::string& name, const TensorMap& file) {
  if (name == "sampled") return sampled_epoch(file);
  if (name.starts_with("knn")) {
    return [points = file.at("points")] {
      return double(sum(Graph::nearest_points(points, 16, {.loop = true}).edge_index()[0]).item());
    };
  }
  const Module module;
  const Index words = file.at("x").dim(1);
  const Scope first = module.scope("first"), second = module.scope("second");
  if (name == "cora_gcn") return cora_epoch(file, module, Gcn(first, words, 16), Gcn(second, 16, 7), 0.5);
  if (name == "cora_sage") return cora_epoch(file, module, Sage(first, words, 16), Sage(second, 16, 7), 0.5);
  require(name == "cora_gat", "there is no workload named ", name);
  return cora_epoch(file, module, Gat(first, words, 8, {.heads = 8, .dropout = 0.6}),
                    Gat(second, 64, 7, {.dropout = 0.6}), 0.6);
}

}  // namespace graphdepth::bench
