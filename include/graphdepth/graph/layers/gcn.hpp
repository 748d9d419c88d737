#pragma once

#include "graphdepth/graph/graph_cache.hpp"
#include "graphdepth/graph/node_features.hpp"
#include "graphdepth/nn/linear.hpp"
#include "graphdepth/tensor/elementwise.hpp"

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
    return X(convolve(x, graph, edge_weights));
  }

 private:
  [[gnu::noinline]] AnyTensor convolve(const AnyTensor& x, const Graph& graph, const AnyTensor& edge_weights) const {
    using namespace detail;
    require(!graph.is_bipartite(), "GCN: cannot take a bipartite graph; give it a sampled batch's graph, not a block");
    const Index nodes = graph.nodes();
    const AnyTensor values = reshape(transform(node_rows("GCN", x, nodes)), {nodes, 1, bias.size()});
    const WithSelfLoops& looped = GraphCache::with_self_loops(graph, x.device(), edge_weights.defined());
    const SparseMatrix& adjacency = looped.adjacency;
    const DType type = acc_type(x.dtype());
    AnyTensor weights;
    if (edge_weights.defined()) {
      const AnyTensor given = edge_rows("GCN", edge_weights, adjacency.entries() - nodes, x);
      weights = normalised(
          adjacency, looped.values(given, AnyTensor::full({nodes, 1}, 1, x.device(), type)) * cast(looped.mask, type));
    } else {
      weights = GraphCache::gcn_weights(graph, type, [&] { return normalised(adjacency, cast(looped.mask, type)); });
    }
    return reshape(spmm_sum(adjacency, values, weights), x.shape().with(-1, bias.size())) + bias;
  }

  /// Each of `weights` [edges, 1] over the square roots of the weighted degrees at its two ends.
  static AnyTensor normalised(const detail::SparseMatrix& adjacency, const AnyTensor& weights) {
    const AnyTensor degrees = detail::segment_reduce(adjacency, weights);
    const AnyTensor isolated = equal(degrees, full_like(degrees, 0));
    const AnyTensor scales = (1 - isolated) / sqrt(degrees + isolated);
    return detail::gather_columns(adjacency, scales) * weights * detail::gather_rows(adjacency, scales);
  }
};

}  // namespace graphdepth
