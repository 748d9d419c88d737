#pragma once

#include <utility>
#include <vector>

#include "graphdepth/tensor/tensor.hpp"

namespace graphdepth::testing {

/// Computes as a GPU does in 16 bits: each call works in float32 and rounds its results.
template <class Interface, class... Calls>
struct Widening : Interface {
  template <class Call>
  void run(const Call& /*call*/) = delete;
};

template <class Interface, class Call, class... Rest>
struct Widening<Interface, Call, Rest...> : Widening<Interface, Rest...> {
  using Widening<Interface, Rest...>::run;

  void run(const Call& narrow) override {
    Call call = narrow;  // NOLINT(performance-unnecessary-copy-initialization): its operands are replaced
    const op::Operands operands = call.operands();
    std::vector<op::Copy> roundings;
    const auto widen = [&](const View* view, bool is_output) {
      if (view == nullptr || !*view || !is_floating(view->dtype()) || view->dtype() == wide(view->dtype())) return;
      const View floats = View::allocate(view->device(), DType::float32, view->shape());
      run_on(cpu_device(), op::Copy{*view, floats});
      if (is_output) roundings.push_back({floats, *view});
      *const_cast<View*>(view) = floats;
    };
    for (const View* output : operands.outputs) widen(output, true);
    for (const View* input : operands.inputs) widen(input, false);
    run_on(cpu_device(), call);
    for (const op::Copy& rounding : roundings) run_on(cpu_device(), rounding);
  }
};

inline Device widening_device() {
  static struct : Widening<Backend, op::Copy, op::Map, op::Reduce, op::Matmul, op::Convolve, op::Normalize,
                           op::LayerNorm, op::Softmax, op::Attention, op::Pool, op::Resize, op::NeighbourMean,
                           op::NearestNeighbours, op::PrepareImage> {
    std::shared_ptr<const op::PreparedFilter> prepare(const View& /*weight*/) override { fail("it only trains"); }
    std::function<void()> replayable(std::function<void()> work) override { return work; }
    void synchronize() override {}
  } inference;
  static struct : Widening<TrainingBackend, op::ConvolveInputGradient, op::ConvolveWeightGradient, op::BatchStatistics,
                           op::NormalizeGradient, op::LayerNormGradient, op::AttentionGradient, op::PoolGradient,
                           op::ResizeGradient, op::ReverseEdges, op::NeighbourMeanGradient, op::DepthLoss,
                           op::DepthLossGradient, op::Aggregate, op::EntryProducts, op::SumMatches, op::DropoutMask> {
    using Widening::run;
    void run(const op::AdamStep& /*call*/) override { fail("it updates nothing"); }
  } training;
  return {"widening", cpu_device().memory(), inference, &training};
}

}  // namespace graphdepth::testing
