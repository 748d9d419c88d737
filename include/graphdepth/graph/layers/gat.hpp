#pragma once

#include "graphdepth/graph/graph_cache.hpp"
#include "graphdepth/nn/dropout.hpp"
#include "graphdepth/nn/linear.hpp"
#include "graphdepth/tensor/reductions.hpp"

namespace graphdepth {

struct GatOptions {
  Index heads = 1;
  bool concat = true;  ///< The result has heads * outputs channels; else the heads are averaged.
  double negative_slope = 0.2;
  double dropout = 0;  ///< Of the attention, in training.
};

/// Graph attention (Velickovic et al., 2018), with the weights and self-loops of PyTorch Geometric's GATConv.
struct Gat {
  GatOptions options;
  Linear transform;
  AnyTensor att_src, att_dst, bias;
  Dropout dropout;

  Gat(const Scope& scope, Index inputs, Index outputs, const GatOptions& layout = {})
      : options(checked(layout)),
        transform(scope / "lin", inputs, options.heads * outputs, {.bias = false}),
        att_src(scope.random("att_src", {1, options.heads, outputs}, outputs)),
        att_dst(scope.random("att_dst", {1, options.heads, outputs}, outputs)),
        bias(scope.constant("bias", {options.concat ? options.heads * outputs : outputs}, 0)),
        dropout(scope, options.dropout) {}

  template <TensorLike X>
  X operator()(const X& x, const Graph& graph) const {
    const detail::WithSelfLoops& edges = detail::GraphCache::with_self_loops(graph);
    const AnyTensor values =
        reshape(transform(detail::node_rows("GAT", x, graph)), att_src.shape().with(0, graph.nodes()));
    const AnyTensor aggregated = edges.messages(values, Aggregation::sum, dropout(attention(values, edges)));
    return X(reshape(options.concat ? aggregated : mean(aggregated, {1}), x.shape().with(-1, bias.size())) + bias);
  }

 private:
  static GatOptions checked(const GatOptions& options) {
    require(options.heads > 0, "GAT: wants at least one head, not ", options.heads);
    return options;
  }

  /// [edges with self-loops, heads], in the accumulator type: a softmax over each node's incoming edges.
  AnyTensor attention(const AnyTensor& values, const detail::WithSelfLoops& edges) const {
    const auto score = [&](const AnyTensor& by) {
      return reshape(cast(sum(values * by, {2}), acc_type(values.dtype())), {values.dim(0), 1, options.heads});
    };
    const AnyTensor sums = edges.sources(score(att_src)) + edges.targets(score(att_dst));
    const AnyTensor logits = sums * affine(sums > 0, 1 - options.negative_slope, options.negative_slope);
    const detail::SparseMap scatter = edges.targets.transposed();
    const AnyTensor weights = exp(logits - edges.targets(scatter(logits.detach(), Aggregation::max)));
    return reshape(weights / edges.targets(scatter(weights)), {weights.dim(0), options.heads});
  }
};

}  // namespace graphdepth
