#pragma once

#include <initializer_list>

#include "graphdepth/compile/trace.hpp"
#include "graphdepth/compile/weight_cache.hpp"

namespace graphdepth::detail {

inline bool are_constant(std::initializer_list<const View*> views) {
  return std::none_of(views.begin(), views.end(),
                      [](const View* view) { return *view && view->storage()->is_symbolic; });
}

/// Makes `conv` do `map` as well, if that is an activation of its result or adds a tensor to it.
inline bool absorb(op::Conv2d& conv, const op::Elementwise& map, const Backend& backend) {
  const bool first = map.a && map.a.storage() == conv.y.storage();
  if (conv.relu || conv.gelu || !is_whole(first ? map.a : map.b ? map.b : map.y) || !is_whole(map.y)) return false;
  if (map.function == ElementwiseOp::add) {
    const View& other = first ? map.b : map.a;
    if (conv.residual || !other.is_contiguous()) return false;
    conv.residual = other.reshaped(conv.y.shape());
  } else if (map.function == ElementwiseOp::relu) {
    conv.relu = true;
  } else if (map.function == ElementwiseOp::gelu && backend.takes_transformer_fusions()) {
    conv.gelu = true;
  } else {
    return false;
  }
  conv.y = map.y.reshaped(conv.y.shape());
  return true;
}

/// Prepares each convolution's constant weights, and merges into it the batch norm, addition and activation that follow
/// it. A merged call takes the place of the later of the two, where all its inputs are ready.
[[gnu::noinline]] inline void fuse_convolutions(Trace& trace, Backend& backend, PackedWeightCache& filters) {
  const Trace::Lives lives = trace.lives();
  std::vector<TracedCall> kept;
  for (TracedCall& call : trace.calls) {
    auto* const conv = std::get_if<op::Conv2d>(&call);
    const Trace::Life* const life = conv != nullptr ? &lives.at(conv->y.storage().get()) : nullptr;
    TracedCall* const reader =
        life != nullptr && life->reads == 1 && life->last < trace.calls.size() ? &trace.calls[life->last] : nullptr;
    bool merged = false;
    if (conv != nullptr && !conv->prepared && are_constant({&conv->weight, &conv->bias})) {
      const auto* const norm = std::get_if<op::BatchNorm>(reader);
      merged = norm != nullptr && !conv->relu && !conv->gelu && !conv->residual &&
               norm->x.storage() == conv->y.storage() && is_whole(norm->x) && norm->x.dim(-1) == conv->y.dim(-1) &&
               are_constant({&norm->mean, &norm->variance, &norm->scale, &norm->shift});
      const PackedWeightCache::Filter filter = filters.get(backend, *conv, merged ? norm : nullptr);
      conv->prepared = filter.prepared;
      conv->bias = filter.bias;
      if (merged) {
        if (norm->residual) conv->residual = norm->residual.reshaped(conv->y.shape());
        conv->y = norm->y.reshaped(conv->y.shape());
        conv->relu = norm->relu;
      }
    }
    if (const auto* const map = std::get_if<op::Elementwise>(reader)) merged = absorb(*conv, *map, backend);
    if (merged) {
      reader->emplace<op::Conv2d>(std::move(*conv));
    } else {
      kept.push_back(std::move(call));
    }
  }
  trace.calls = std::move(kept);
}

}  // namespace graphdepth::detail
