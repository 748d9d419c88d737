#pragma once

#include <utility>
#include <vector>

#include "graphdepth/ops/dispatching_backend.hpp"
#include "graphdepth/tensor/tensor.hpp"

namespace graphdepth::testing {

/// Computes as a GPU does in 16 bits: each call works in float32 and rounds its results.
struct Widening final : DispatchingBackend<Widening> {
  Widening() = default;

  std::shared_ptr<const op::PackedWeights> prepare(const View& /*weight*/) override { fail("it only trains"); }
  std::function<void()> replayable(std::function<void()> work) override { return work; }
  void synchronize() override {}

  static void dispatch(const op::AdamStep& /*call*/) { fail("it updates nothing"); }

  template <class Call>
  static void dispatch(const Call& narrow) {
    Call call = narrow;  // NOLINT(performance-unnecessary-copy-initialization): its operands are replaced
    const op::Operands operands = call.operands();
    std::vector<op::Copy> roundings;
    const auto widen = [&](const View* view, bool is_output) {
      if (view == nullptr || !*view || !is_floating(view->dtype()) || view->dtype() == acc_type(view->dtype())) return;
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
  static Widening backend;
  return {"widening", cpu_device().memory(), backend, &backend};
}

}  // namespace graphdepth::testing
