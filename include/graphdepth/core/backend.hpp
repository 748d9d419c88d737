#pragma once

#include <functional>
#include <memory>

#include "graphdepth/core/graph_operations.hpp"
#include "graphdepth/core/operations.hpp"
#include "graphdepth/core/training_operations.hpp"

namespace graphdepth {

/// What a device computes to predict. Calls take effect in order, may return before they finish, and may come from
/// several threads. The same inputs give the same bits.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual void run(const op::Copy&) = 0;
  virtual void run(const op::Map&) = 0;
  virtual void run(const op::Reduce&) = 0;
  virtual void run(const op::Matmul&) = 0;
  virtual void run(const op::Convolve&) = 0;
  virtual void run(const op::Normalize&) = 0;
  virtual void run(const op::LayerNorm&) = 0;
  virtual void run(const op::Softmax&) = 0;
  virtual void run(const op::Attention&) = 0;
  virtual void run(const op::Pool&) = 0;
  virtual void run(const op::Resize&) = 0;
  virtual void run(const op::NeighbourMean&) = 0;
  virtual void run(const op::NearestNeighbours&) = 0;
  virtual void run(const op::PrepareImage&) = 0;

  /// Puts weights that will not change into the form that convolves fastest, for maps of any size.
  virtual std::shared_ptr<const op::PreparedFilter> prepare(const View& weight) = 0;

  /// A function with the effect of `work`, which a device may record once and then replay without running host code.
  /// So `work` must make the same calls each time, on tensors that it makes or that outlive the function, and neither
  /// upload nor download.
  virtual std::function<void()> replayable(std::function<void()> work) = 0;

  /// Waits for every call so far.
  virtual void synchronize() = 0;
};

/// What a device computes to train, and for the layers that a depth predictor does without.
class TrainingBackend {
 public:
  virtual ~TrainingBackend() = default;

  virtual void run(const op::ConvolveInputGradient&) = 0;
  virtual void run(const op::ConvolveWeightGradient&) = 0;
  virtual void run(const op::BatchStatistics&) = 0;
  virtual void run(const op::NormalizeGradient&) = 0;
  virtual void run(const op::LayerNormGradient&) = 0;
  virtual void run(const op::AttentionGradient&) = 0;
  virtual void run(const op::PoolGradient&) = 0;
  virtual void run(const op::ResizeGradient&) = 0;
  virtual void run(const op::ReverseEdges&) = 0;
  virtual void run(const op::NeighbourMeanGradient&) = 0;
  virtual void run(const op::DepthLoss&) = 0;
  virtual void run(const op::DepthLossGradient&) = 0;
  virtual void run(const op::AdamStep&) = 0;

  virtual void run(const op::Aggregate&) = 0;
  virtual void run(const op::EntryProducts&) = 0;
  virtual void run(const op::SumMatches&) = 0;
  virtual void run(const op::DropoutMask&) = 0;
};

/// Hands `call` to whichever of the device's interfaces takes it.
template <class Call>
void run_on(const Device& device, const Call& call) {
  if constexpr (requires(Backend & backend) { backend.run(call); }) {
    device.backend().run(call);
  } else {
    device.training().run(call);
  }
}

}  // namespace graphdepth
