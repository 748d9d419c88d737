#pragma once

#include "graphdepth/graph/neighbour_mean.hpp"
#include "graphdepth/graph/node_features.hpp"
#include "graphdepth/nn/linear.hpp"
#include "graphdepth/tensor/elementwise.hpp"

namespace graphdepth {

struct SageOptions {
  Index target_inputs = 0;  ///< The channels of a bipartite graph's targets, if they are not those of its sources.
};

/// GraphSAGE with the mean aggregator (Hamilton et al., 2017), with the weights of PyTorch Geometric's SAGEConv.
struct Sage {
  Linear neighbours, self;

  Sage(const Scope& scope, Index inputs, Index outputs, const SageOptions& options = {})
      : neighbours(scope / "lin_l", inputs, outputs),
        self(scope / "lin_r", options.target_inputs > 0 ? options.target_inputs : inputs, outputs, {.bias = false}) {}

  template <TensorLike X>
  X operator()(const X& x, const Graph& graph, Activation activation = Activation::none) const {
    return X(convolve(x, graph, activation));
  }

  template <TensorLike X>
  X operator()(const X& sources, const AnyTensor& targets, const Graph& graph,
               Activation activation = Activation::none) const {
    return X(mix(detail::neighbour_mean(sources, graph), targets, activation));
  }

  /// With another aggregator: `aggregated` is `aggregate(x, graph, Aggregation::max)`, say.
  template <TensorLike X>
  X operator()(const X& x, const AnyTensor& aggregated, Activation activation = Activation::none) const {
    return X(mix(aggregated, x, activation));
  }

 private:
  [[gnu::noinline]] AnyTensor convolve(const AnyTensor& x, const Graph& graph, Activation activation) const {
    const auto as_one_layer = [&](const AnyTensor& joined) {
      return linear(joined, concat({neighbours.weight, self.weight}, 1), neighbours.bias, activation);
    };
    if (graph.pixel_grid() != nullptr) return as_one_layer(detail::grid_mean(x, graph, true));
    const Index batch = detail::batch_size_of("GraphSAGE", x, graph);
    const Index outputs = self.weight.dim(0);
    const bool narrows = 2 * outputs <= self.weight.dim(1);
    if (!graph.is_bipartite() && !narrows && batch == 1) return as_one_layer(detail::mean_and_self(x, graph));
    if (graph.is_bipartite() || !narrows)
      return mix(detail::neighbour_mean(x, graph), detail::target_features("GraphSAGE", x, graph), activation);
    // The mean commutes with the linear layer, so it is taken over the narrower result.
    const AnyTensor both = linear(x, concat({neighbours.weight, self.weight}, 0));
    const AnyTensor mean = detail::neighbour_mean(slice(both, -1, 0, outputs), graph);
    return activated(mean + slice(both, -1, outputs, 2 * outputs) + neighbours.bias, activation);
  }

  [[gnu::noinline]] AnyTensor mix(const AnyTensor& aggregated, const AnyTensor& own, Activation activation) const {
    require(own.rank() > 0 && aggregated.shape() == own.shape().with(-1, aggregated.dim(-1)),
            "GraphSAGE: got messages ", aggregated.shape(), " for targets ", own.shape());
    return activated(neighbours(aggregated) + self(own), activation);
  }

  static AnyTensor activated(const AnyTensor& x, Activation activation) {
    return activation == Activation::relu ? relu(x) : x;
  }
};

}  // namespace graphdepth
