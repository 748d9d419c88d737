#pragma once

#include <array>

#include "graphdepth/compile/fuse.hpp"

namespace graphdepth::detail {

/// Joins constants along their first axis.
inline View stacked(const std::array<View, 3>& parts) {
  const Index length = parts[0].dim(0);
  View whole = output_like(parts[0], parts[0].shape().with(0, 3 * length));
  for (Index i = 0; i < 3; ++i) launch(op::Copy{parts[i], whole.sliced(0, i * length, (i + 1) * length)});
  return whole;
}

/// Makes one GEMM of the three linear layers that give a self-attention its query, key and value from one input.
[[gnu::noinline]] inline void fuse_qkv_projections(Trace& trace, TraceObserver& observer) {
  const Trace::LiveRanges ranges = trace.live_ranges();
  std::vector<bool> dropped(trace.calls.size());
  for (TracedCall& call : trace.calls) {
    auto* const attention = call.get_if<op::Attention>();
    if (attention == nullptr) continue;
    const std::array operands{&attention->query, &attention->key, &attention->value};
    std::array<std::size_t, 3> positions{};
    std::array<View, 3> weights;
    std::array<View, 3> biases;
    op::Conv2d* first = nullptr;
    std::size_t found = 0;
    for (; found < 3; ++found) {
      const View& operand = *operands[found];
      const Trace::LiveRange& range = ranges.at(operand.storage().get());
      auto* const layer = trace.calls[range.first].get_if<op::Conv2d>();
      if (found == 0) first = layer;
      if (layer == nullptr || layer->y.storage() != operand.storage() || !range.is_single_use() ||
          !covers_storage(operand) || layer->y.dim(3) != operand.dim(2) || layer->window != Window{} || layer->relu ||
          layer->residual || !layer->bias || !are_constant({&layer->weight, &layer->bias}) ||
          !covers_storage(layer->x) || layer->x.storage() != first->x.storage() ||
          layer->x.shape() != first->x.shape()) {
        break;
      }
      positions[found] = range.first;
      weights[found] = layer->weight;
      biases[found] = layer->bias;
    }
    // With nothing between the three, nothing can have changed their input.
    if (found < 3 || std::ranges::max(positions) - std::ranges::min(positions) != 2) continue;
    const Shape shape = attention->query.shape();
    for (std::size_t i = 0; i < 3; ++i) {
      observer.on_fold(weights[i]);
      observer.on_fold(biases[i]);
    }
    first->weight = stacked(weights);
    first->bias = stacked(biases);
    first->y = output_like(first->y, first->y.shape().with(3, 3 * shape[2]));
    first->y.storage()->is_symbolic = true;
    const View together = first->y.reshaped(shape.with(2, 3 * shape[2]));
    for (Index i = 0; i < 3; ++i) *operands[i] = together.sliced(2, i * shape[2], (i + 1) * shape[2]);
    dropped[positions[1]] = dropped[positions[2]] = true;
  }
  std::erase_if(trace.calls, [&](const TracedCall& call) { return dropped[&call - trace.calls.data()]; });
}

}  // namespace graphdepth::detail
