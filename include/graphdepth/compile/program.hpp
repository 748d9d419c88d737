#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "graphdepth/compile/fuse_projections.hpp"
#include "graphdepth/compile/plan_memory.hpp"
#include "graphdepth/compile/tracer.hpp"

namespace graphdepth {

/// A forward pass for one input shape, with its norms folded, its additions and ReLUs fused and its memory planned.
/// Trace again after the weights change. One thread runs it at a time.
class Program {
 public:
  using Forward = FunctionRef<std::vector<AnyTensor>(const AnyTensor&)>;
  struct Input {
    Shape shape;
    DType type;
  };

  /// Calls `forward` on a symbolic input, whose values it cannot read: once, or twice if it writes into tensors from
  /// outside. Such writes happen on each run, and not now.
  Program(Forward forward, const Shape& shape, const Device& device, DType type, PackedWeightCache& packed_weights)
      : Program([&](const std::vector<AnyTensor>& inputs) { return forward(inputs[0]); }, {{shape, type}}, device,
                packed_weights) {}

  /// The same for a function of a vector of inputs.
  [[gnu::cold]] Program(detail::Tracer::Forward forward, const std::vector<Input>& inputs, const Device& device,
                        PackedWeightCache& packed_weights) {
    for (const auto& [shape, type] : inputs) inputs_.emplace_back(View::allocate(device, type, shape));
    const auto trace = std::make_shared<detail::Trace>();
    detail::Tracer tracer(*trace);
    tracer.record(forward, inputs_);
    if (device.backend().takes_transformer_fusions()) detail::fuse_qkv_projections(*trace, tracer);
    detail::fuse_convolutions(*trace, device.backend(), packed_weights, tracer);
    arena_bytes_ = detail::plan_memory(*trace, device);
    calls_ = std::ssize(trace->resets) + std::ssize(trace->calls);
    for (const AnyTensor& input : inputs_) input.view().storage()->is_symbolic = false;
    written_ = tracer.state();
    for (const View& result : trace->results) {
      outputs_.emplace_back(result);
      if (std::exchange(result.storage()->is_symbolic, false)) written_.push_back(result.storage());
    }
    folded_ = tracer.folded();
    traced_version_ = next_version();
    run_ = device.backend().replayable([trace, device] { execute(*trace, device); });
  }

  /// Write the input here before `run`.
  const AnyTensor& input(std::size_t number = 0) const {
    require(number < inputs_.size(), "the program has no input ", number);
    return inputs_[number];
  }

  /// The results, which the next run overwrites.
  const std::vector<AnyTensor>& run() {
    for (const auto& source : folded_) {
      const auto storage = source.lock();
      require(!storage || storage->version < traced_version_,
              "a weight or another constant of this program has changed since it was traced; make a new Program");
    }
    run_();
    for (const auto& storage : written_) storage->version = next_version();
    return outputs_;
  }

  /// How many back-end calls a run makes, and the memory that their intermediate results take.
  Index calls() const { return calls_; }
  Index arena_bytes() const { return arena_bytes_; }

 private:
  static void execute(const detail::Trace& trace, const Device& device) {
    for (const op::Copy& reset : trace.resets) run_on(device, reset);
    for (const detail::TracedCall& call : trace.calls) call.run(device);
  }

  std::vector<AnyTensor> inputs_, outputs_;
  std::vector<std::shared_ptr<Storage>> written_;
  std::vector<std::weak_ptr<Storage>> folded_;
  std::uint64_t traced_version_ = 0;
  std::function<void()> run_;
  Index calls_ = 0, arena_bytes_ = 0;
};

}  // namespace graphdepth
