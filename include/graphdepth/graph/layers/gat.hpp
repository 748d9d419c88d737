#pragma once

#include "graphdepth/graph/layers/attention_heads.hpp"
#include "graphdepth/graph/node_features.hpp"
#include "graphdepth/nn/linear.hpp"

namespace graphdepth {

struct GatOptions {
  Index heads = 1;
  bool concat = true;  ///< The result has heads * outputs channels; else the heads are averaged.
  double negative_slope = 0.2;
  double dropout = 0;  ///< Of the attention, in training.
  bool add_self_loops = true;
};

/// Graph attention (Velickovic et al., 2018), with the weights and self-loops of PyTorch Geometric's GATConv.
struct Gat {
  GatOptions options;
  Linear transform;
  AnyTensor att_src, att_dst, bias;
  Dropout dropout;

  Gat(const Scope& scope, Index inputs, Index outputs, const GatOptions& layout = {})
      : options(detail::with_checked_heads("GAT", layout)),
        transform(scope / "lin", inputs, options.heads * outputs, {.bias = false}),
        att_src(scope.random("att_src", {1, options.heads, outputs}, outputs)),
        att_dst(scope.random("att_dst", {1, options.heads, outputs}, outputs)),
        bias(scope.constant("bias", {options.concat ? options.heads * outputs : outputs}, 0)),
        dropout(scope, options.dropout) {}

  template <TensorLike X>
  X operator()(const X& x, const Graph& graph) const {
    const AnyTensor values = transform(detail::node_rows("GAT", x, graph.source_nodes()));
    return X(attend(x, values, detail::target_features("GAT", values, graph), graph));
  }

  template <TensorLike X>
  X operator()(const X& sources, const AnyTensor& targets, const Graph& graph) const {
    return X(attend(sources, transform(detail::node_rows("GAT", sources, graph.source_nodes())),
                    transform(detail::node_rows("GAT", targets, graph.nodes())), graph));
  }

 private:
  [[gnu::noinline]] AnyTensor attend(const AnyTensor& x, const AnyTensor& sources, const AnyTensor& targets,
                                     const Graph& graph) const {
    using namespace detail;
    const AttendedEdges edges(graph, x.device(), options.add_self_loops);
    const auto by_head = [&](const AnyTensor& rows) { return reshape(rows, att_src.shape().with(0, rows.dim(0))); };
    const AnyTensor values = by_head(sources);
    const AnyTensor scores = gather_columns(edges.adjacency, head_scores(values, att_src)) +
                             gather_rows(edges.adjacency, head_scores(by_head(targets), att_dst));
    const AnyTensor heads = edges.attend(values, leaky_relu(scores, options.negative_slope), dropout, options.concat);
    return reshape(heads, result_shape(x, graph, bias.size())) + bias;
  }
};

}  // namespace graphdepth
