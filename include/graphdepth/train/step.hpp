#pragma once

#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "graphdepth/data/batch.hpp"
#include "graphdepth/models/lens.hpp"
#include "graphdepth/models/loss.hpp"
#include "graphdepth/optim/adam.hpp"

namespace graphdepth {

/// The forward pass, the loss, the backward pass and the update as one function that a device can replay. It borrows
/// the model and the optimizer.
class TrainingStep {
 public:
  /// How many steps may run between two calls of `take_losses`.
  static constexpr Index max_unread = 16;

  TrainingStep(const AnyGraphDepth& model, Adam& optimizer, Size input)
      : model_(&model),
        optimizer_(&optimizer),
        input_(input),
        loss_(Tensor<float>::zeros({1}, model.device())),
        losses_(Tensor<float>::zeros({max_unread}, model.device())) {}
  TrainingStep(const TrainingStep&) = delete;
  TrainingStep& operator=(const TrainingStep&) = delete;
  ~TrainingStep() = default;

  /// Does not wait for the device.
  void run(const Batch& batch) {
    require(unread_ < max_unread, "a training step keeps ", max_unread, " losses; call take_losses before the next");
    const Recorded& step = step_for(batch.size());
    step.image.copy_from(batch.image);
    step.target.copy_from(batch.target);
    step.replay();
    slice(losses_, 0, unread_, unread_ + 1).copy_from(loss_);
    ++unread_;
  }

  /// Of the steps since the last call, in order. It waits for them.
  std::vector<float> take_losses() { return slice(losses_, 0, 0, std::exchange(unread_, 0)).to_vector(); }

 private:
  struct Recorded {
    Tensor<float> image, target;
    std::function<void()> replay{};
  };

  const Recorded& step_for(Index samples) {
    if (const auto found = steps_.find(samples); found != steps_.end()) return found->second;
    const Device& device = model_->device();
    Recorded step{Tensor<float>::empty({samples, input_.height, input_.width, 3}, device),
                  Tensor<float>::empty({samples, input_.height, input_.width, 1}, device)};
    step.replay = device.backend().replayable([this, image = step.image, target = step.target] {
      const AnyTensor loss = graphdepth_loss((*model_)(image), target);
      loss_.copy_from(loss.detach());
      optimizer_->backward(loss);
      optimizer_->step();
    });
    return steps_[samples] = std::move(step);
  }

  const AnyGraphDepth* model_;
  Adam* optimizer_;
  Size input_;
  Tensor<float> loss_, losses_;
  Index unread_ = 0;
  std::map<Index, Recorded> steps_;  ///< By batch size.
};

}  // namespace graphdepth
