#pragma once

#include "graphdepth/graph/graph_cache.hpp"
#include "graphdepth/nn/linear.hpp"

namespace graphdepth {

/// A graph convolution (Kipf and Welling, 2017), with the weights and self-loops of PyTorch Geometric's GCNConv.
struct Gcn {
  Linear transform;
  AnyTensor bias;

  Gcn(const Scope& scope, Index inputs, Index outputs)
      : transform(scope / "lin", inputs, outputs, {.bias = false}), bias(scope.constant("bias", {outputs}, 0)) {}

  /// `edge_weights` is [edges], or undefined for ones. A node without a self-loop gets one of weight 1.
  template <TensorLike X>
  X operator()(const X& x, const Graph& graph, const AnyTensor& edge_weights = {}) const {
    const AnyTensor values = transform(detail::node_rows("GCN", x, graph));
    const detail::WithSelfLoops& edges = detail::GraphCache::with_self_loops(graph);
    const AnyTensor weights = normalised(edges, weights_with_self_loops(graph, edge_weights, x));
    return X(reshape(edges.messages(values, Aggregation::sum, weights), x.shape().with(-1, bias.size())) + bias);
  }

 private:
  /// [edges with loops, 1, 1]
  static AnyTensor weights_with_self_loops(const Graph& graph, const AnyTensor& given, const AnyTensor& x) {
    const detail::WithSelfLoops& edges = detail::GraphCache::with_self_loops(graph);
    if (!given.defined()) return AnyTensor::full({edges.messages.entries(), 1, 1}, 1, x.device(), acc_type(x.dtype()));
    const Index count = edges.original_edges.sources();
    const AnyTensor weights = reshape(detail::edge_rows("GCN", given, count, x), {count, 1, 1});
    return edges.original_edges(weights) + (1 - edges.original_edges(full_like(weights, 1)));
  }

  /// Each weight over the square roots of the weighted degrees at its two ends.
  static AnyTensor normalised(const detail::WithSelfLoops& edges, const AnyTensor& weights) {
    const AnyTensor degrees = edges.targets.transposed()(weights);
    const AnyTensor isolated = equal(degrees, full_like(degrees, 0));
    const AnyTensor scales = (1 - isolated) / sqrt(degrees + isolated);
    return reshape(edges.sources(scales) * weights * edges.targets(scales), {weights.dim(0), 1});
  }
};

}  // namespace graphdepth
