#pragma once

#include <optional>

#include "graphdepth/nn/module.hpp"
#include "graphdepth/tensor/indexing.hpp"

namespace graphdepth {

struct EmbeddingOptions {
  std::optional<Index> padding_idx{};  ///< A row that starts at zero and gets no gradient.
};

/// A table of `count` learned vectors, which start standard normal.
struct Embedding {
  EmbeddingOptions options;
  AnyTensor weight;

  Embedding(const Scope& scope, Index count, Index channels, const EmbeddingOptions& settings = {})
      : options(settings) {
    Random random = scope.generator();
    const auto values = Tensor<float>::normal({count, channels}, random, scope.device());
    if (options.padding_idx) {
      values[*options.padding_idx] = 0;
      if (*options.padding_idx < 0) *options.padding_idx += count;
    }
    weight = scope.parameter("weight", values);
  }

  /// Indices of shape [...] give [..., channels].
  AnyTensor operator()(const AnyTensor& index) const {
    const AnyTensor picks(detail::indices_of("embedding", index));
    AnyTensor rows = weight[picks];
    if (!options.padding_idx || !needs_gradient(rows)) return rows;
    return where(unsqueeze(picks == double(*options.padding_idx), -1), rows.detach(), rows);
  }
};

}  // namespace graphdepth
