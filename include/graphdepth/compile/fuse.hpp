#pragma once

#include <algorithm>
#include <initializer_list>

#include "graphdepth/compile/trace.hpp"
#include "graphdepth/compile/weight_cache.hpp"

namespace graphdepth::detail {

inline bool are_constant(std::initializer_list<const View*> views) {
  return std::none_of(views.begin(), views.end(),
                      [](const View* view) { return *view && view->storage()->is_symbolic; });
}

/// Makes `conv` do `map` as well, if that is an activation of its result or adds a tensor to it.
inline bool fuse_epilogue(op::Conv2d& conv, const op::Elementwise& map, const Backend& backend) {
  const bool first = map.a && map.a.storage() == conv.y.storage();
  if (conv.relu || conv.gelu || !covers_storage(first ? map.a : map.b ? map.b : map.y) || !covers_storage(map.y))
    return false;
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

/// Packs each convolution's constant weights, and fuses into it the batch norm, addition and activation that follow
/// it. A fused call takes the place of the later of the two, where all its inputs are ready. Weights of float32
/// are packed as `type`.
[[gnu::noinline]] inline void fuse_convolutions(Trace& trace, Backend& backend, PackedWeightCache& packed_weights,
                                                TraceObserver& observer, DType type) {
  const Trace::LiveRanges ranges = trace.live_ranges();
  const auto range_of = [&](const View& view) -> const Trace::LiveRange& { return ranges.at(view.storage().get()); };
  std::vector<TracedCall> kept;
  for (std::size_t position = 0; position < trace.calls.size(); ++position) {
    auto* const conv = trace.calls[position].get_if<op::Conv2d>();
    if (conv == nullptr) {
      kept.push_back(std::move(trace.calls[position]));
      continue;
    }
    // Fusing delays the convolution, so no later call may write what it reads.
    const bool may_wait = std::ranges::all_of(conv->operands().inputs, [&](const View* input) {
      return input == nullptr || are_constant({input}) || range_of(*input).last_write <= position;
    });
    const Trace::LiveRange& result = range_of(conv->y);
    TracedCall* const reader =
        may_wait && result.is_single_use() && result.last < trace.calls.size() ? &trace.calls[result.last] : nullptr;
    bool fused = false;
    if (!conv->prepared && are_constant({&conv->weight, &conv->bias})) {
      const auto* const norm = reader != nullptr ? reader->get_if<op::BatchNorm>() : nullptr;
      fused = norm != nullptr && !conv->relu && !conv->gelu && !conv->residual &&
              norm->x.storage() == conv->y.storage() && covers_storage(norm->x) && norm->x.dim(-1) == conv->y.dim(-1) &&
              are_constant({&norm->mean, &norm->variance, &norm->scale, &norm->shift});
      const auto sources = PackedWeightCache::sources_of(*conv, fused ? norm : nullptr);
      for (const View& source : sources) observer.on_fold(source);
      const PackedWeightCache::Packed packed =
          packed_weights.get(backend, sources, fused ? norm->epsilon : 0, type, range_of(conv->weight).reads == 1);
      conv->prepared = packed.weights;
      conv->bias = packed.bias;
      if (fused) {
        if (norm->residual) conv->residual = norm->residual.reshaped(conv->y.shape());
        conv->y = norm->y.reshaped(conv->y.shape());
        conv->relu = norm->relu;
      }
    }
    if (!conv->prepared) ensure_values(conv->weight);
    if (const auto* const map = reader != nullptr ? reader->get_if<op::Elementwise>() : nullptr)
      fused = fuse_epilogue(*conv, *map, backend);
    if (fused) {
      *reader = std::move(trace.calls[position]);
    } else {
      kept.push_back(std::move(trace.calls[position]));
    }
  }
  trace.calls = std::move(kept);
}

}  // namespace graphdepth::detail
