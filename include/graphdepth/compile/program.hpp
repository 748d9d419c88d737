#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "graphdepth/compile/fuse_projections.hpp"
#include "graphdepth/compile/plan_memory.hpp"
#include "graphdepth/core/function_ref.hpp"
#include "graphdepth/tensor/autograd.hpp"

namespace graphdepth {

/// A forward pass for one input shape, with its norms folded, its additions and ReLUs fused and its memory planned.
/// It takes the model's weights as fixed, so trace again after they change. One thread runs it at a time.
class Program {
 public:
  using Forward = FunctionRef<std::vector<AnyTensor>(const AnyTensor&)>;

  /// Calls `forward` once, on a stand-in for the input whose values it cannot read.
  Program(Forward forward, const Shape& shape, const Device& device, DType type, PackedWeightCache& filters)
      : input_(View::allocate(device, type, shape)) {
    const auto trace = std::make_shared<detail::Trace>();
    {
      const NoGradient inference;
      const detail::ScopedValue tracing(detail::thread_state.trace, &trace->calls);
      input_.view().storage()->is_symbolic = true;
      outputs_ = forward(input_);
    }
    for (const AnyTensor& output : outputs_) trace->results.push_back(output.view());
    if (device.backend().takes_transformer_fusions()) detail::fuse_qkv_projections(*trace);
    detail::fuse_convolutions(*trace, device.backend(), filters);
    arena_bytes_ = detail::plan_memory(*trace, device);
    calls_ = std::ssize(trace->calls);
    input_.view().storage()->is_symbolic = false;
    for (const View& result : trace->results) result.storage()->is_symbolic = false;
    run_ = device.backend().replayable([trace, &backend = device.backend()] {
      for (const detail::TracedCall& call : trace->calls)
        std::visit([&](const auto& typed) { backend.run(typed); }, call);
    });
  }

  /// Write the input here before `run`.
  const AnyTensor& input() const { return input_; }

  /// The results, which the next run overwrites.
  const std::vector<AnyTensor>& run() {
    run_();
    for (const AnyTensor& output : outputs_) output.view().storage()->version = next_version();
    return outputs_;
  }

  /// How many back-end calls a run makes, and the memory that their intermediate results take.
  Index calls() const { return calls_; }
  Index arena_bytes() const { return arena_bytes_; }

 private:
  AnyTensor input_;
  std::vector<AnyTensor> outputs_;
  std::function<void()> run_;
  Index calls_ = 0, arena_bytes_ = 0;
};

}  // namespace graphdepth
