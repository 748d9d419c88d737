#pragma once

#include <functional>
#include <utility>

#include "graphdepth/graph/aggregate.hpp"
#include "graphdepth/nn/scope.hpp"
#include "graphdepth/tensor/elementwise.hpp"

namespace graphdepth {

struct GinOptions {
  double eps = 0;
  bool train_eps = false;
};

/// The graph isomorphism layer (Xu et al., 2019), as PyTorch Geometric's GINConv: nn((1 + eps) x + the neighbours'
/// sum).
struct Gin {
  using Network = std::function<AnyTensor(const AnyTensor&)>;

  Network nn;
  AnyTensor eps;

  /// Made from `scope / "nn"`, the network's weights have PyTorch Geometric's names.
  Gin(const Scope& scope, Network network, const GinOptions& options = {})
      : nn(std::move(network)),
        eps(options.train_eps ? scope.constant("eps", {1}, options.eps) : scope.statistic("eps", {1}, options.eps)) {}

  template <TensorLike X>
  X operator()(const X& x, const Graph& graph) const {
    return (*this)(x, detail::target_features("GIN", x, graph), graph);
  }

  template <TensorLike X>
  X operator()(const X& sources, const AnyTensor& targets, const Graph& graph) const {
    const AnyTensor sums = aggregate<AnyTensor>(sources, graph, Aggregation::sum);
    require(targets.shape() == sums.shape(), "GIN: wants the targets' features as ", sums.shape(), " but got ",
            targets.shape());
    return X(nn(sums + targets * cast(1 + eps, targets.dtype())));
  }
};

}  // namespace graphdepth
