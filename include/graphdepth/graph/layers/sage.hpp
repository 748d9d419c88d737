#pragma once

#include "graphdepth/graph/graph.hpp"
#include "graphdepth/nn/linear.hpp"
#include "graphdepth/tensor/layout.hpp"

namespace graphdepth {
namespace detail {

/// Whether the axes before the channels are the graph's nodes, after any batch axes.
inline bool holds_nodes(const Shape& shape, Index nodes) {
  for (int first = 0; first < shape.rank() - 1; ++first) {
    if (shape.elements(first, shape.rank() - 1) == nodes) return true;
  }
  return false;
}

[[gnu::noinline]] inline AnyTensor neighbour_mean(const AnyTensor& x, const Graph& graph, bool append_self) {
  check_types("neighbour_mean", x);
  require(holds_nodes(x.shape(), graph.nodes()), "neighbour_mean: a graph of ", graph.nodes(),
          " nodes wants features [..., nodes, channels] but got ", x.shape());
  const View y = output_like(x.view(), x.shape().with(-1, x.dim(-1) * (append_self ? 2 : 1)));
  launch(op::NeighbourMean{graph.incoming(), contiguous(x.view()), y, append_self});
  return record(AnyTensor(y), {x}, [=, shape = x.shape()](const AnyTensor& dy) {
    View dx = output_like(dy.view(), shape);
    launch(op::NeighbourMeanGradient{graph.incoming(), graph.outgoing(), contiguous(dy.view()), dx, append_self});
    return dx;
  });
}

}  // namespace detail

/// The mean of each node's neighbours; a node with none gets zeros. `x` is [nodes, channels], a batch of those over
/// the same graph, or a feature map whose pixels are the nodes.
template <TensorLike X>
X neighbour_mean(const X& x, const Graph& graph) {
  return X(detail::neighbour_mean(x, graph, false));
}

/// GraphSAGE with the mean aggregator (Hamilton et al., 2017), with the weights of PyTorch Geometric's SAGEConv.
struct Sage {
  Linear neighbours, self;

  Sage(const Scope& scope, Index inputs, Index outputs)
      : neighbours(scope / "lin_l", inputs, outputs), self(scope / "lin_r", inputs, outputs, {.bias = false}) {}

  template <TensorLike X>
  X operator()(const X& x, const Graph& graph, Activation activation = Activation::none) const {
    return X(mix(detail::neighbour_mean(x, graph, true), activation));
  }

  /// With another aggregator: `aggregated` is `aggregate(x, graph, Aggregation::max)`, say.
  template <TensorLike X>
  X operator()(const X& x, const AnyTensor& aggregated, Activation activation = Activation::none) const {
    return X(mix(concat<AnyTensor>({aggregated, x}, -1), activation));
  }

 private:
  AnyTensor mix(const AnyTensor& aggregated_then_self, Activation activation) const {
    return linear(aggregated_then_self, concat({neighbours.weight, self.weight}, 1), neighbours.bias, activation);
  }
};

}  // namespace graphdepth
