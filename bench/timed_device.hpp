#pragma once

#include <cxxabi.h>

#include <algorithm>
#include <graphdepth/backend/cpu/thread_pool.hpp>
#include <graphdepth/ops/dispatching_backend.hpp>
#include <string>
#include <typeinfo>
#include <vector>

#include "bench/seconds.hpp"

namespace graphdepth::bench {

struct TimedCall {
  std::string kind, shapes;
  double flop = 0;  ///< As a direct convolution would take.
  double bytes = 0, seconds = 0;
  Index tasks = 0;  ///< Of its narrowest parallel region.
};

/// A CPU device that notes the time of each call.
class TimedDevice final : public DispatchingBackend<TimedDevice> {
 public:
  explicit TimedDevice(const Device& inner) : inner_(inner) {}
  TimedDevice(const TimedDevice&) = delete;
  TimedDevice& operator=(const TimedDevice&) = delete;

  Device device() { return {inner_.name(), inner_.memory(), *this, inner_.can_train() ? this : nullptr}; }

  std::shared_ptr<const op::PackedWeights> prepare(const View& weight) override {
    return inner_.backend().prepare(weight);
  }
  std::function<void()> replayable(std::function<void()> work) override { return work; }
  void synchronize() override {}

  std::vector<TimedCall> calls;

 private:
  friend DispatchingBackend;

  template <class Call>
  void dispatch(const Call& call) {
    TimedCall timed = describe(call);
    const std::unique_ptr<char, decltype(&std::free)> name(
        abi::__cxa_demangle(typeid(Call).name(), nullptr, nullptr, nullptr), std::free);
    timed.kind = std::string(name.get()).substr(std::string_view("graphdepth::op::").size());
    cpu::ThreadPool::min_tasks = Shape::max_elements;
    timed.seconds = seconds_of([&] { run_on(inner_, call); });
    timed.tasks = cpu::ThreadPool::min_tasks == Shape::max_elements ? 1 : cpu::ThreadPool::min_tasks;
    calls.push_back(std::move(timed));
  }

  template <class Call>
  static TimedCall describe(const Call& call) {
    const op::Operands operands = call.operands();
    const View& first = *operands.inputs[0] ? *operands.inputs[0] : *operands.outputs[0];
    TimedCall timed{.kind = {}, .shapes = text(first.shape(), " to ", operands.outputs[0]->shape())};
    const auto count = [&](const View* view) {
      if (view != nullptr && *view) timed.bytes += double(std::min(view->bytes(), view->storage()->bytes));
    };
    std::ranges::for_each(operands.inputs, count);
    std::ranges::for_each(operands.outputs, count);
    const auto convolves = [&](const View& y, const View& weight) {
      timed.flop = 2.0 * double(y.rows()) * double(weight.size());
      timed.shapes = text(y.shape(), " by ", weight.shape());
    };
    if constexpr (std::is_same_v<Call, op::Conv2d>) convolves(call.y, call.weight);
    if constexpr (std::is_same_v<Call, op::Conv2dInputGradient>) convolves(call.dy, call.weight);
    if constexpr (std::is_same_v<Call, op::Conv2dWeightGradient>) convolves(call.dy, call.dweight);
    if constexpr (requires { call.heads + call.query.size(); }) {
      const int products = std::is_same_v<Call, op::Attention> ? 2 : 5;
      timed.flop = 2.0 * products * double(call.query.size()) * double(call.key.dim(1));
    }
    return timed;
  }

  static TimedCall describe(const op::AdamStep& call) {
    constexpr int passes = 8;  // two over the gradient, and a read and a write of the weight and of each moment
    TimedCall timed;
    for (const auto& slot : call.slots) timed.bytes += passes * double(slot.value.bytes());
    return timed;
  }

  Device inner_;
};

}  // namespace graphdepth::bench
