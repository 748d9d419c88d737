#pragma once

#include <functional>

#include "graphdepth/graph/aggregate.hpp"
#include "graphdepth/tensor/elementwise.hpp"

namespace graphdepth {

/// The edge convolution of DGCNN (Wang et al., 2019), as PyTorch Geometric's EdgeConv: each node i aggregates
/// nn(concat(x_i, x_j - x_i)) over its neighbours j.
struct EdgeConv {
  std::function<AnyTensor(const AnyTensor&)> nn;
  Aggregation aggr = Aggregation::max;

  template <TensorLike X>
  X operator()(const X& x, const Graph& graph) const {
    return (*this)(x, detail::target_features("EdgeConv", x, graph), graph);
  }

  template <TensorLike X>
  X operator()(const X& sources, const AnyTensor& targets, const Graph& graph) const {
    const AnyTensor own = gather_target(targets, graph);
    const AnyTensor other = gather_source<AnyTensor>(sources, graph);
    require(own.shape() == other.shape(), "EdgeConv: the sources have ", other.dim(1), " channels and the targets ",
            own.dim(1));
    const AnyTensor y = aggregate_messages(nn(concat({own, other - own}, 1)), graph, aggr);
    return X(reshape(y, detail::result_shape(sources, graph, y.dim(-1))));
  }
};

}  // namespace graphdepth
