#pragma once

#include <concepts>
#include <memory>
#include <typeinfo>

#include "graphdepth/ops/backend.hpp"

namespace graphdepth::detail {

/// Every operation but those of training: a gradient, a draw from a generator's state, and a batch's statistics.
template <class Call>
concept Traceable = !requires { &Call::dy; } && !requires { &Call::state; } && !std::same_as<Call, op::BatchStatistics>;

/// A copy of any operation's call. Its type is erased, so that a program instantiates only what it launches.
class TracedCall {
 public:
  template <Traceable Call>
  [[gnu::cold]] explicit TracedCall(const Call& call)
      : call_(new Call(call), &destroy<Call>),
        type_(&typeid(Call)),
        run_(&run_as<Call>),
        operands_(static_cast<const Call*>(call_.get())->operands()) {}

  /// Null for a call of another operation.
  template <class Call>
  Call* get_if() const {
    return *type_ == typeid(Call) ? static_cast<Call*>(call_.get()) : nullptr;
  }

  /// They point into the call, so they follow changes made through `get_if`.
  const op::Operands& operands() const { return operands_; }

  void run(const Device& device) const { run_(device, call_.get()); }

 private:
  template <class Call>
  static void destroy(void* call) {
    delete static_cast<Call*>(call);
  }

  template <class Call>
  static void run_as(const Device& device, const void* erased) {
    const Call& call = *static_cast<const Call*>(erased);
    constexpr bool is_inference = requires(Backend& backend) { backend.run(call); };
    // A device that only predicts lacks the other kernels, for which the layer has chosen a device.
    run_on(is_inference || device.can_train() ? device : call.operands().outputs[0]->device(), call);
  }

  std::unique_ptr<void, void (*)(void*)> call_;
  const std::type_info* type_;
  void (*run_)(const Device&, const void*);
  op::Operands operands_;
};

}  // namespace graphdepth::detail
