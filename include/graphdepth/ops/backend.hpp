#pragma once

#include <functional>
#include <memory>

#include "graphdepth/ops/list.hpp"

#define GRAPHDEPTH_DECLARE_RUN(Name) virtual void run(const op::Name&) = 0;

namespace graphdepth {

/// What a device computes to predict. Calls take effect in order, may return before they finish, and may come from
/// several threads. The same inputs give the same bits.
class Backend {
 public:
  virtual ~Backend() = default;

  GRAPHDEPTH_INFERENCE_OPERATIONS(GRAPHDEPTH_DECLARE_RUN)

  /// Puts weights that will not change into the form that convolves fastest, for maps of any size.
  virtual std::shared_ptr<const op::PackedWeights> prepare(const View& weight) = 0;

  /// A function with the effect of `work`, which a device may record once and then replay without running host code.
  /// So `work` must make the same calls each time, on tensors that it makes or that outlive the function, and neither
  /// upload nor download.
  virtual std::function<void()> replayable(std::function<void()> work) = 0;
  /// The same, with its tensors in the memory of `other`, an earlier result. Neither may leave a tensor behind.
  virtual std::function<void()> replayable_in_pool_of(const std::function<void()>& /*other*/,
                                                      std::function<void()> work) {
    return replayable(std::move(work));
  }

  /// Whether `op::Conv2d` may have `gelu`, and the rows of `op::Attention`'s inputs may have gaps.
  virtual bool takes_transformer_fusions() const { return false; }

  /// Waits for every call so far.
  virtual void synchronize() = 0;
};

/// What a device computes to train, and for the layers that a depth predictor does without.
class TrainingBackend {
 public:
  virtual ~TrainingBackend() = default;

  GRAPHDEPTH_TRAINING_OPERATIONS(GRAPHDEPTH_DECLARE_RUN)
};

#undef GRAPHDEPTH_DECLARE_RUN

namespace detail {

/// Hides a virtual call from GCC's speculative devirtualization, which would compile and link every back end's kernels
/// into a program that uses only one.
template <class Method>
Method opaque(Method method) {
  const volatile Method hidden = method;
  return hidden;
}

}  // namespace detail

inline std::shared_ptr<const op::PackedWeights> pack_weights(Backend& backend, const View& weight) {
  return (backend.*detail::opaque(&Backend::prepare))(weight);
}

/// Hands `call` to whichever of the device's interfaces takes it.
template <class Call>
void run_on(const Device& device, const Call& call) {
  if constexpr (requires(Backend& backend) { backend.run(call); }) {
    (device.backend().*detail::opaque<void (Backend::*)(const Call&)>(&Backend::run))(call);
  } else {
    (device.training().*detail::opaque<void (TrainingBackend::*)(const Call&)>(&TrainingBackend::run))(call);
  }
}

}  // namespace graphdepth
