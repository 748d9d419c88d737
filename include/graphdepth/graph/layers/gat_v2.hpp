#pragma once

#include <optional>

#include "graphdepth/graph/layers/attention_heads.hpp"
#include "graphdepth/graph/node_features.hpp"
#include "graphdepth/nn/linear.hpp"

namespace graphdepth {

struct GatV2Options {
  Index heads = 1;
  bool concat = true;  ///< The result has heads * outputs channels; else the heads are averaged.
  double negative_slope = 0.2;
  double dropout = 0;  ///< Of the attention, in training.
  bool add_self_loops = true;
  Index edge_dim = 0;       ///< The channels of the edges' features, if they have any.
  Index target_inputs = 0;  ///< The channels of a bipartite graph's targets, if they are not those of its sources.
};

/// Dynamic graph attention (Brody et al., 2022), with the weights and self-loops of PyTorch Geometric's GATv2Conv.
struct GatV2 {
  GatV2Options options;
  Linear source, target;
  std::optional<Linear> edge;
  AnyTensor att, bias;
  Dropout dropout;

  GatV2(const Scope& scope, Index inputs, Index outputs, const GatV2Options& layout = {})
      : options(detail::with_checked_heads("GATv2", layout)),
        source(scope / "lin_l", inputs, options.heads * outputs),
        target(scope / "lin_r", options.target_inputs > 0 ? options.target_inputs : inputs, options.heads * outputs),
        att(scope.random("att", {1, options.heads, outputs}, outputs)),
        bias(scope.constant("bias", {options.concat ? options.heads * outputs : outputs}, 0)),
        dropout(scope, options.dropout) {
    if (options.edge_dim > 0)
      edge.emplace(scope / "lin_edge", options.edge_dim, options.heads * outputs, LinearOptions{.bias = false});
  }

  /// `edge_attr` is [edges, edge_dim]. A new self-loop gets the mean of those of its node's other incoming edges.
  template <TensorLike X>
  X operator()(const X& x, const Graph& graph, const AnyTensor& edge_attr = {}) const {
    return X(attend(x, detail::target_features("GATv2", x, graph), graph, edge_attr));
  }

  template <TensorLike X>
  X operator()(const X& sources, const AnyTensor& targets, const Graph& graph, const AnyTensor& edge_attr = {}) const {
    return X(attend(sources, targets, graph, edge_attr));
  }

 private:
  [[gnu::noinline]] AnyTensor attend(const AnyTensor& sources, const AnyTensor& targets, const Graph& graph,
                                     const AnyTensor& edge_attr) const {
    using namespace detail;
    const AttendedEdges edges(graph, sources.device(), options.add_self_loops);
    const auto by_head = [&](const AnyTensor& rows) { return reshape(rows, att.shape().with(0, rows.dim(0))); };
    const AnyTensor values = source(node_rows("GATv2", sources, graph.source_nodes()));
    AnyTensor pairs = gather_columns(edges.adjacency, values) +
                      gather_rows(edges.adjacency, target(node_rows("GATv2", targets, graph.nodes())));
    if (edge_attr.defined()) {
      if (!edge) fail("GATv2: got edge features, so it needs GatV2Options::edge_dim");
      const Index count = graph.adjacency_on(sources.device()).entries();
      require(edge_attr.shape() == Shape{count, options.edge_dim}, "GATv2: wants edge features [", count, ", ",
              options.edge_dim, "] but got ", edge_attr.shape());
      pairs = pairs + (*edge)(edges.looped != nullptr ? with_loop_means(*edges.looped, edge_attr) : edge_attr);
    }
    const AnyTensor logits = head_scores(by_head(leaky_relu(pairs, options.negative_slope)), att);
    return reshape(edges.attend(by_head(values), logits, dropout, options.concat),
                   result_shape(sources, graph, bias.size())) +
           bias;
  }

  static AnyTensor with_loop_means(const detail::WithSelfLoops& looped, const AnyTensor& edge_attr) {
    detail::check_types("GATv2", edge_attr);
    const DType type = acc_type(edge_attr.dtype());
    const Index loops = looped.adjacency.entries() - edge_attr.dim(0);
    const AnyTensor wide = cast(edge_attr, type);
    const AnyTensor mask = cast(looped.mask, type);
    const auto total = [&](const AnyTensor& x) {
      return slice(detail::segment_reduce(looped.adjacency, x), 0, 0, loops);
    };
    const AnyTensor sums =
        total(looped.values(wide, AnyTensor::full({loops, wide.dim(1)}, 0, wide.device(), type)) * mask);
    const AnyTensor others = clamp(total(mask) - 1, 1, double(Graph::max_size));
    return cast(looped.values(wide, sums / others), edge_attr.dtype());
  }
};

}  // namespace graphdepth
