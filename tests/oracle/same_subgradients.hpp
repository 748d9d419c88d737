#pragma once

#include <cmath>
#include <deque>
#include <span>
#include <vector>

#include "graphdepth/backend/cpu/device.hpp"
#include "graphdepth/ops/dispatching_backend.hpp"

namespace graphdepth::testing {

/// A CPU on which a float32 run takes the subgradients of the float64 run before it, wherever a ReLU after a
/// convolution or an absolute value in the loss is within rounding of its kink. Either side is right there, but one
/// flip moves a head's gradient by 1e-4, a hundred times its rounding error.
class SameSubgradients final : public DispatchingBackend<SameSubgradients> {
 public:
  SameSubgradients() = default;

  Device device() { return {"cpu, with float64's subgradients", cpu_device().memory(), *this, this}; }

  std::shared_ptr<const op::PackedWeights> prepare(const View& weight) override {
    return cpu_device().backend().prepare(weight);
  }
  std::function<void()> replayable(std::function<void()> work) override { return work; }
  void synchronize() override {}

  void dispatch(const auto& call) { run_on(cpu_device(), call); }

  void dispatch(const op::Elementwise& call) {
    run_on(cpu_device(), call);
    if (call.function != ElementwiseOp::relu_gradient) return;
    if (call.y.dtype() == DType::float64) return record(call.b);
    const std::vector<double> exact = next_recorded();
    for (Index i = 0; i < call.y.size(); ++i) {
      const float output = call.b.data<float>()[i];
      if ((output > 0) == (exact[i] > 0) || output + exact[i] > margin) continue;
      call.y.data<float>()[i] = exact[i] > 0 ? call.a.data<float>()[i] : 0;
      ++flipped_relus;
    }
  }

  void dispatch(const op::RegressionLossGradient& call) {
    run_on(cpu_device(), call);
    if (call.prediction.dtype() == DType::float64) {
      for (const View* view : {&call.prediction, &call.dprediction}) record(*view);
      return;
    }
    const std::vector<double> depth = next_recorded();
    const std::vector<double> ddepth = next_recorded();
    const float* target = call.target.data<float>();
    const auto exact = [&](Index i) { return depth[i] - target[i]; };
    const auto rounded = [&](Index i) { return call.prediction.data<float>()[i] - target[i]; };
    const auto settle = [&](double exact_term, float term, std::initializer_list<Index> pixels) {
      if (((exact_term > 0) == (term > 0) && term != 0) || std::abs(exact_term - term) > margin) return;
      for (const Index i : pixels) call.dprediction.data<float>()[i] = float(ddepth[i]);
      ++flipped_signs;
    };
    for (Index i = 0; i < call.prediction.size(); ++i) {
      settle(exact(i), rounded(i), {i});
      for (const Index j : {i + 1, i + call.prediction.dim(2)}) {
        if (j < call.prediction.size()) settle(exact(j) - exact(i), rounded(j) - rounded(i), {i, j});
      }
    }
  }

  Index flipped_relus = 0, flipped_signs = 0;

 private:
  static constexpr double margin = 1e-3;

  void record(const View& view) {
    recorded_.emplace_back(std::from_range, std::span(view.data<double>(), view.size()));
  }
  std::vector<double> next_recorded() { return recorded_.at(replayed_++); }

  std::deque<std::vector<double>> recorded_;
  std::size_t replayed_ = 0;
};

}  // namespace graphdepth::testing
