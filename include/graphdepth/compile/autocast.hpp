#pragma once

#include <map>
#include <memory>
#include <vector>

#include "graphdepth/compile/trace.hpp"

namespace graphdepth::detail {

/// Runs a trace's float32 convolutions, matrix products and attention in a 16-bit type, as PyTorch's autocast does.
/// What one of them hands to the next stays in that type.
class Autocast {
 public:
  /// The convolutions' weights have been packed in `type`.
  static void apply(Trace& trace, DType type, TraceObserver& observer) {
    Autocast pass(type, observer);
    for (TracedCall& call : trace.calls) pass.add(std::move(call));
    trace.calls = std::move(pass.calls_);
    const Trace::LiveRanges ranges = trace.live_ranges();
    std::erase_if(trace.calls, [&](const TracedCall& call) {
      const auto* const copy = call.get_if<op::Copy>();
      return copy != nullptr && !copy->y.storage()->memory && ranges.at(copy->y.storage().get()).reads == 0;
    });
  }

 private:
  Autocast(DType type, TraceObserver& observer) : type_(type), observer_(observer) {}

  void add(TracedCall call) {
    View* result = nullptr;
    if (auto* const conv = call.get_if<op::Conv2d>()) {
      if (conv->prepared && conv->y.dtype() == DType::float32)
        conv->weight = output(conv->weight.device(), type_, conv->weight.shape());
      result = narrow_inputs({&conv->x, &conv->weight, &conv->bias, &conv->residual}, conv->y);
    } else if (auto* const product = call.get_if<op::Matmul>()) {
      result = narrow_inputs({&product->a, &product->b}, product->y);
    } else if (auto* const attention = call.get_if<op::Attention>()) {
      result = narrow_inputs({&attention->query, &attention->key, &attention->value}, attention->y);
    }
    for (const View* written : call.operands().outputs) {
      if (written != nullptr && *written) narrowed_.erase(written->storage());
    }
    calls_.push_back(std::move(call));
    if (result == nullptr) return;
    const View wide = std::exchange(*result, symbolic_like(*result));
    calls_.emplace_back(op::Copy{*result, wide});
    if (covers_storage(wide)) narrowed_[wide.storage()] = *result;
  }

  /// Gives `y` if it is to be narrowed too.
  View* narrow_inputs(std::initializer_list<View*> inputs, View& y) {
    if (y.dtype() != DType::float32) return nullptr;
    for (View* input : inputs) {
      if (*input && input->dtype() == DType::float32)
        *input = View(narrowed(input->storage()).storage(), type_, input->shape(), input->strides(), input->offset());
    }
    return &y;
  }

  /// The whole storage is cast, so that every view of it keeps its strides.
  const View& narrowed(const std::shared_ptr<Storage>& storage) {
    View& narrow = narrowed_[storage];
    if (narrow) return narrow;
    const View wide(storage, DType::float32, {storage->bytes / size_of(DType::float32)}, {1}, 0);
    if (storage->is_symbolic) {
      calls_.emplace_back(op::Copy{wide, narrow = symbolic_like(wide)});
    } else {
      observer_.on_fold(wide);
      narrow = copied(wide, type_);
    }
    return narrow;
  }

  View symbolic_like(const View& like) const {
    View view = output(like.device(), type_, like.shape());
    view.storage()->is_symbolic = true;
    return view;
  }

  DType type_;
  TraceObserver& observer_;
  std::vector<TracedCall> calls_;
  std::map<std::shared_ptr<Storage>, View> narrowed_;  ///< The 16-bit copies that are up to date.
};

}  // namespace graphdepth::detail
