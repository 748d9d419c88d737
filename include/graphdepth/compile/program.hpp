#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "graphdepth/compile/fuse_projections.hpp"
#include "graphdepth/compile/plan_memory.hpp"
#include "graphdepth/compile/precision.hpp"
#include "graphdepth/compile/tracer.hpp"

namespace graphdepth {
namespace detail {

/// How `compile` lowers a trace: for the device of its weights, as eager execution would run it, in a precision.
struct Lowering {
  Precision precision = Precision::float32;
  /// `Autocast::apply`, for a 16-bit type. It is a pointer so that a predictor does not link it.
  void (*autocast)(Trace&, DType, TraceObserver&) = nullptr;
};

}  // namespace detail

/// A forward pass for one input shape, with its norms folded, its additions and ReLUs fused and its memory planned.
/// Trace again after the weights change. One thread runs it at a time. `compile` does both for you.
class Program {
 public:
  using Forward = FunctionRef<std::vector<AnyTensor>(const AnyTensor&)>;
  struct Input {
    Shape shape;
    DType type;
    bool operator==(const Input&) const = default;
  };

  /// Calls `forward` on a symbolic input, whose values it cannot read: once, or twice if it writes into tensors from
  /// outside. Such writes happen on each run, and not now.
  Program(Forward forward, const Shape& shape, const Device& device, DType type, PackedWeightCache& packed_weights)
      : Program([&](const std::vector<AnyTensor>& inputs) { return forward(inputs[0]); }, {{shape, type}}, device,
                packed_weights) {}

  /// The same for a function of a vector of inputs.
  [[gnu::cold]] Program(detail::Tracer::Forward forward, const std::vector<Input>& inputs, const Device& device,
                        PackedWeightCache& packed_weights, const detail::Lowering* lowering = nullptr)
      : trace_(std::make_shared<detail::Trace>()) {
    detail::Trace& trace = *trace_;
    for (const auto& [shape, type] : inputs) inputs_.emplace_back(View::allocate(device, type, shape));
    detail::Tracer tracer(trace);
    tracer.record(forward, inputs_);
    const Device target = lowering != nullptr ? lowering->precision.device_for(device_of_weights(device)) : device;
    const DType type =
        lowering != nullptr && lowering->autocast != nullptr ? lowering->precision.dtype_on(device) : DType::float32;
    if (target.backend().takes_transformer_fusions()) detail::fuse_qkv_projections(trace, tracer);
    detail::fuse_convolutions(trace, target.backend(), packed_weights, tracer, type);
    if (type != DType::float32) lowering->autocast(trace, type, tracer);
    arena_bytes_ = detail::plan_memory(trace, device);
    for (const AnyTensor& input : inputs_) input.view().storage()->is_symbolic = false;
    written_.assign(tracer.state().begin(), tracer.state().end());
    written_inputs_ = tracer.written_inputs();
    for (const View& result : trace.results) {
      if (std::exchange(result.storage()->is_symbolic, false)) written_.emplace_back(result.storage());
    }
    release_captures(tracer);
    for (const View& result : trace.results) outputs_.emplace_back(result);
    folded_ = tracer.folded();
    traced_version_ = next_version();
    run_ = target.backend().replayable([kept = trace_, target] {
      for (const op::Copy& reset : kept->resets) run_on(target, reset);
      for (const detail::TracedCall& call : kept->calls) call.run(target);
    });
  }

  /// Write the input here before `run`.
  const AnyTensor& input(std::size_t number = 0) const {
    require(number < inputs_.size(), "the program has no input ", number);
    return inputs_[number];
  }

  /// The results, which the next run overwrites.
  const std::vector<AnyTensor>& run() {
    require(!has_changed_constants(),
            "a weight or another constant of this program has changed since it was traced; make a new Program");
    run_();
    for (const auto& target : written_) {
      if (const auto storage = target.lock()) storage->version = next_version();
    }
    return outputs_;
  }

  /// Whether tracing again could give other results: a folded tensor was written, or the function no longer holds a
  /// tensor that it used, as after an assignment to a variable that it captures.
  bool is_stale() const {
    return has_changed_constants() || std::ranges::any_of(folded_, &std::weak_ptr<Storage>::expired) ||
           std::ranges::any_of(captured_, &std::weak_ptr<Storage>::expired);
  }

  /// Whether the function writes an input in place.
  bool writes_input(std::size_t number) const { return lists(written_inputs_, input(number).view()); }
  /// Whether the function reads, or writes, this tensor from outside.
  bool captures(const View& view) const { return lists(captured_, view) || lists(folded_, view); }
  bool has_as_state(const View& view) const { return lists(captured_, view) && lists(written_, view); }

  /// How many back-end calls a run makes, and the memory that their intermediate results take.
  Index calls() const { return std::ssize(trace_->resets) + std::ssize(trace_->calls); }
  Index arena_bytes() const { return arena_bytes_; }

 private:
  using Storages = std::vector<std::weak_ptr<Storage>>;

  static bool lists(const Storages& storages, const View& view) {
    return std::ranges::any_of(storages, [&](const auto& storage) { return storage.lock() == view.storage(); });
  }

  bool has_changed_constants() const {
    for (const auto& source : folded_) {
      if (const auto storage = source.lock(); storage && storage->version >= traced_version_) return true;
    }
    return false;
  }

  Device device_of_weights(const Device& otherwise) const {
    for (const detail::TracedCall& call : trace_->calls) {
      if (const auto* const conv = call.get_if<op::Conv2d>()) return conv->weight.device();
    }
    return otherwise;
  }

  /// The calls keep the memory of tensors from outside but not their storage, whose end then shows in `is_stale`.
  void release_captures(const detail::Tracer& tracer) {
    std::map<Storage*, std::shared_ptr<Storage>> aliases;
    for (const AnyTensor& input : inputs_) aliases[input.view().storage().get()] = input.view().storage();
    trace_->for_each_use([&](const View& view, std::size_t /*position*/, bool /*is_written*/) {
      const Storage& storage = *view.storage();
      if (!tracer.is_from_outside(storage)) return;
      std::shared_ptr<Storage>& alias = aliases[view.storage().get()];
      if (!alias) {
        captured_.emplace_back(view.storage());
        alias = std::make_shared<Storage>(Storage{storage.device, storage.bytes, storage.memory});
      }
      const_cast<View&>(view) = View(alias, view.dtype(), view.shape(), view.strides(), view.offset());
    });
  }

  std::shared_ptr<detail::Trace> trace_;
  std::vector<AnyTensor> inputs_, outputs_;
  Storages written_, written_inputs_, folded_, captured_;
  std::uint64_t traced_version_ = 0;
  std::function<void()> run_;
  Index arena_bytes_ = 0;
};

}  // namespace graphdepth
