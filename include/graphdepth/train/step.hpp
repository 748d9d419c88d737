#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "graphdepth/data/batch.hpp"
#include "graphdepth/distributed/gradient_exchange.hpp"
#include "graphdepth/models/lens.hpp"
#include "graphdepth/models/metric_loss.hpp"
#include "graphdepth/optim/adam.hpp"
#include "graphdepth/train/distillation.hpp"

namespace graphdepth {

/// `summed_graphdepth_loss` or `summed_log_loss`.
enum class LossKind : std::uint8_t { paper, log };

struct StepOptions {
  /// A larger batch is split, and its gradients are accumulated.
  std::optional<Index> micro_batch_size{};
  Communicator* ranks = &single_process();
  LossKind loss = LossKind::paper;
  const Distillation* distillation = nullptr;  ///< Borrowed. The optimizer must have its parameters too.
};

/// The forward passes, the loss, the backward passes and the update as one function that a device can replay. It
/// borrows the model and the optimizer.
class TrainingStep {
 public:
  /// How many steps may run between two calls of `take_losses`.
  static constexpr Index max_unread = 16;

  TrainingStep(const AnyGraphDepth& model, Adam& optimizer, Size input, const StepOptions& options = {})
      : model_(&model),
        optimizer_(&optimizer),
        input_(input),
        options_(options),
        terms_(Tensor<float>::zeros({}, model.device())),
        loss_(Tensor<float>::zeros({1}, model.device())),
        losses_(Tensor<float>::zeros({max_unread}, model.device())) {
    require(options.micro_batch_size.value_or(1) > 0, "a micro-batch needs at least one sample");
    require(options.distillation == nullptr || !camera_aware(), "a camera-aware model takes no teacher");
    if (options.ranks->size() == 1) return;
    exchange_.emplace(model, *options.ranks);
    if (options.distillation != nullptr) distillation_exchange_.emplace(*options.distillation, *options.ranks);
  }
  TrainingStep(const TrainingStep&) = delete;
  TrainingStep& operator=(const TrainingStep&) = delete;
  ~TrainingStep() = default;

  /// `batch` is this rank's shard. It does not wait for the device. If no rank has a valid pixel it does nothing, and
  /// returns false.
  bool run(const Batch& batch) {
    require(unread_ < max_unread, "a training step keeps ", max_unread, " losses; call take_losses before the next");
    const CapturedStep* step = upload(batch);
    if (step == nullptr) return false;
    step->replay();
    options_.ranks->poll();
    slice(losses_, 0, unread_, unread_ + 1).copy_from(loss_);
    ++unread_;
    return true;
  }

  /// The same without the update: it leaves the whole step's gradient in the parameters.
  bool differentiate(const Batch& batch) {
    const CapturedStep* step = upload(batch);
    if (step != nullptr) add_gradients(step->inputs);
    return step != nullptr;
  }

  /// Of the steps since the last call, in order. It waits for them.
  std::vector<float> take_losses() { return slice(losses_, 0, 0, std::exchange(unread_, 0)).to_vector(); }

 private:
  struct Inputs {
    AnyTensor image, target;
    AnyTensor sky{}, conditions{};  ///< Only for a camera-aware model.

    Inputs part(Index begin, Index end) const {
      const auto of = [&](const AnyTensor& x) { return x.defined() ? slice(x, 0, begin, end) : x; };
      return {of(image), of(target), of(sky), of(conditions)};
    }
  };
  struct CapturedStep {
    Inputs inputs;
    std::function<void()> replay{};
  };

  bool camera_aware() const { return model_->config().camera_aware; }

  /// DINOv2 uploads its position embeddings for a new size, which a captured step cannot do.
  void make_constants(Size input) const {
    if (model_->device().memory().is_host()) return;
    const NoGradient no_grad;
    const auto blank = AnyTensor::full({1, input.height, input.width, 3}, 0, model_->device(), model_->dtype());
    if (spec_of(model_->config().encoder).uploads_constants) model_->encode(blank);
    if (options_.distillation != nullptr) options_.distillation->teacher_features(blank);
  }

  const CapturedStep* upload(const Batch& batch) {
    const auto terms = float(options_.ranks->total(double(camera_aware() ? batch.size() : batch.valid_pixels)));
    if (terms == 0) return nullptr;
    const CapturedStep& step = step_for(batch.size(), batch.input == Size{} ? input_ : batch.input);
    terms_.copy_from(std::span(&terms, 1));
    if (batch.size() == 0) return &step;
    Tensor<float>(step.inputs.image).copy_from(batch.image);
    Tensor<float>(step.inputs.target).copy_from(batch.target);
    if (!camera_aware()) return &step;
    Tensor<float>(step.inputs.sky).copy_from(batch.sky);
    Tensor<float>(step.inputs.conditions).copy_from(batch.conditions);
    return &step;
  }

  const CapturedStep& step_for(Index samples, Size input) {
    const std::array key{samples, input.height, input.width};
    if (const auto found = steps_.find(key); found != steps_.end()) return found->second;
    make_constants(input);
    const Device& device = model_->device();
    const auto maps = [&](Index channels) {
      return Tensor<float>::empty({samples, input.height, input.width, channels}, device);
    };
    CapturedStep step{{maps(3), maps(1)}};
    if (camera_aware()) {
      step.inputs.sky = maps(1);
      step.inputs.conditions = Tensor<float>::empty({samples, 1, 1, Batch::conditions_per_sample}, device);
    }
    step.replay = [this, inputs = step.inputs] {
      add_gradients(inputs);
      optimizer_->step();
    };
    if (!exchange_ || options_.ranks->is_capturable()) {
      Backend& backend = device.backend();
      step.replay = steps_.empty() ? backend.replayable(step.replay)
                                   : backend.replayable_in_pool_of(steps_.begin()->second.replay, step.replay);
    }
    return steps_[key] = std::move(step);
  }

  AnyTensor summed_camera_aware_loss(const Inputs& inputs) const {
    const auto wide = [&](const AnyTensor& x) { return cast(x, acc_type(model_->dtype())); };
    const auto conditions = [&](Index begin, Index count) {
      return wide(slice(inputs.conditions, 3, begin, begin + count));
    };
    constexpr Index camera = CameraEncoding::size;
    return summed_metric_loss(
        model_->predict_metric(inputs.image, conditions(0, camera)),
        {wide(inputs.target), wide(inputs.sky), conditions(camera, 1), conditions(camera + 1, 1)});
  }

  AnyTensor summed_loss(const Inputs& inputs) const {
    if (camera_aware()) return summed_camera_aware_loss(inputs);
    const AnyTensor& image = inputs.image;
    const AnyTensor& target = inputs.target;
    const GraphDepthConfig& config = model_->config();
    const std::array<AnyTensor, 4> maps = model_->features(image);
    const DepthPrediction<AnyTensor> prediction = model_->apply_heads(maps.back(), {image.dim(1), image.dim(2)});
    AnyTensor loss = options_.loss == LossKind::log
                         ? summed_log_loss(prediction, target, config.uncertainty)
                         : summed_graphdepth_loss(prediction, target, loss_weights_for(config)).total;
    if (options_.distillation == nullptr) return loss;
    return loss + options_.distillation->loss(image, maps) * cast(sum(target > 0), loss.dtype());
  }

  /// Every micro-batch divides by `terms_`, so the sum is the gradient of one large batch.
  void add_gradients(const Inputs& inputs) {
    const Index samples = inputs.image.dim(0);
    const Index micro_batch_size = options_.micro_batch_size.value_or(samples);
    const AnyTensor terms = cast(terms_, acc_type(model_->dtype()));
    AnyTensor sum = full_like(terms, 0);
    for (Index begin = 0; begin < samples; begin += micro_batch_size) {
      const Index end = std::min(begin + micro_batch_size, samples);
      const AnyTensor loss = summed_loss(inputs.part(begin, end)) / terms;
      sum = sum + loss.detach();
      if (exchange_ && end == samples) exchange_->watch(loss);
      optimizer_->backward(loss);
    }
    if (samples == 0) optimizer_->backward(sum.with_gradient());  // A float16 optimizer insists on a call.
    loss_.copy_from(exchange_ ? exchange_->finish(sum) : sum);
    if (distillation_exchange_) distillation_exchange_->finish(sum);
  }

  const AnyGraphDepth* model_;
  Adam* optimizer_;
  Size input_;
  StepOptions options_;
  std::optional<GradientExchange> exchange_, distillation_exchange_;
  Tensor<float> terms_;  ///< The valid pixels of the whole step, or for a camera-aware model its images.
  Tensor<float> loss_, losses_;
  Index unread_ = 0;
  std::map<std::array<Index, 3>, CapturedStep> steps_;  ///< By batch size, height and width.
};

}  // namespace graphdepth
