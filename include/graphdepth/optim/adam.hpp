#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "graphdepth/nn/module.hpp"
#include "graphdepth/optim/schedule.hpp"
#include "graphdepth/tensor/layout.hpp"

namespace graphdepth {

struct AdamOptions {
  Schedule learning_rate = 1e-3;
  double beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8;
  std::optional<double> weight_decay{};  ///< Unless given, 0 for Adam and 0.01 for AdamW.
  double max_gradient_norm = 0;          ///< Clips the norm of all gradients together; 0 does not clip.
};

/// Adam, with clipping, a schedule and, for float16 weights, dynamic loss scaling. A step whose gradient is not finite
/// changes no weight, and does not advance the schedule. `backward` and `step` never wait for the device.
class Adam {
 public:
  explicit Adam(std::vector<Parameter> parameters, const AdamOptions& options = {})
      : Adam(std::move(parameters), options, false) {}

  /// Multiplies the rate of the parameters whose names start with `prefix` by `factor`.
  void scale_rate(std::string_view prefix, double factor) {
    bool found = false;
    for (Entry& entry : entries_) {
      if (!entry.parameter.name.starts_with(prefix)) continue;
      entry.rate_scale *= factor;
      found = true;
    }
    require(found, "optimizer: no parameter's name starts with '", prefix, "'");
  }

  /// Makes `ema` a copy of `module`, which has the same layers. Each applied step then moves its weights and buffers
  /// towards the module's, as an exponential moving average whose decay rises to `decay`.
  void keep_ema(const Module& ema, const Module& module, double decay) {
    require(decay >= 0 && decay < 1, "an average's decay must be at least 0 and below 1, not ", decay);
    require(ema.state().size() == module.state().size() && ema.dtype() == module.dtype() &&
                ema.device() == counts_.device() && module.device() == counts_.device(),
            "an average must have the layers, the type and the device of its module");
    settings_.ema_decay = decay;
    untrained_.clear();
    for (std::size_t i = 0; i < ema.state().size(); ++i) {
      const Parameter& tensor = module.state()[i];
      const Parameter& average = ema.state()[i];
      require(average.full_precision().dtype() == acc_type(average.value.dtype()) &&
                  tensor.full_precision().dtype() == average.full_precision().dtype(),
              "an average and its module need their float32 masters");
      average.assign(tensor.full_precision());
      const auto entry = std::ranges::find(entries_, tensor.value.view().data(),
                                           [](const Entry& each) { return each.parameter.value.view().data(); });
      (entry != entries_.end() ? *entry : untrained_.emplace_back(tensor)).ema = average;
    }
  }

  /// `loss.backward()`, scaled so that small float16 gradients survive. Calls add up until the next step.
  void backward(const AnyTensor& loss) {
    scaled_ = true;
    if (!loss_scale_.defined()) return loss.backward();
    require(loss.size() == 1, "backward: wants one value but got shape ", loss.shape());
    loss.backward(reshape(cast(loss_scale_, loss.dtype()), loss.shape()));
  }

  /// Clips, updates and clears the gradients. Parameters that have none stay as they are, and as in PyTorch
  /// their bias correction does not count the step.
  void step() {
    require(!loss_scale_.defined() || std::exchange(scaled_, false),
            "optimizer: float16 weights need optimizer.backward(loss), which scales the loss, before each step");
    op::AdamStep call{{}, settings_, counts_.view(), loss_scale_.view(), gradient_norm_.view()};
    require(
        std::ranges::any_of(entries_, [](const Entry& entry) { return entry.parameter.value.gradient().defined(); }),
        "optimizer: no parameter has a gradient; call backward before step");
    for (const Entry& entry : entries_) add_slot(call, entry, entry.parameter.value.gradient().view());
    for (const Entry& entry : untrained_) add_slot(call, entry, {});
    run_on(counts_.device(), call);
    clear_gradients();
  }

  void clear_gradients() const {
    for (const Entry& entry : entries_) entry.parameter.value.clear_gradient();
  }

  /// How many steps were applied and skipped. It waits for the device, as `gradient_norm` does.
  AdamCounts counts() const {
    AdamCounts counts;
    detail::download(&counts, counts_.view());
    return counts;
  }
  /// Of the last step, before clipping.
  float gradient_norm() const { return gradient_norm_.item(); }

  /// Everything that changes as it trains, to save and to load as a module's state is.
  std::vector<Parameter> state() const {
    std::vector<Parameter> tensors{{"counts", counts_}};
    const AnyTensor zero = AnyTensor::full({}, 0, counts_.device(), DType::int64);
    if (loss_scale_.defined()) tensors.push_back({"loss_scale", loss_scale_});
    for (const Entry& entry : entries_) {
      tensors.push_back(
          {"first_moment." + entry.parameter.name, entry.first_moment, {}, entry.parameter.is_conv_weight});
      tensors.push_back(
          {"second_moment." + entry.parameter.name, entry.second_moment, {}, entry.parameter.is_conv_weight});
      // Files from before 0.2.0 lack these, and have one count for all parameters.
      tensors.push_back(
          {.name = "missed_steps." + entry.parameter.name, .value = entry.missed_steps, .fallback = zero});
    }
    return tensors;
  }

 protected:
  Adam(std::vector<Parameter> parameters, const AdamOptions& options, bool decoupled)
      : settings_{.learning_rate = options.learning_rate,
                  .beta1 = options.beta1,
                  .beta2 = options.beta2,
                  .epsilon = options.epsilon,
                  .weight_decay = options.weight_decay.value_or(decoupled ? 0.01 : 0),
                  .decoupled_decay = decoupled,
                  .max_gradient_norm = options.max_gradient_norm} {
    require(!parameters.empty(), "optimizer: got no parameters");
    require(settings_.learning_rate.peak >= 0 && settings_.epsilon > 0 && settings_.weight_decay >= 0 &&
                settings_.max_gradient_norm >= 0 && std::min(options.beta1, options.beta2) >= 0 &&
                std::max(options.beta1, options.beta2) < 1,
            "optimizer: the betas must be in [0, 1), epsilon positive, and the rate, decay and norm not negative");
    const Device device = parameters[0].value.device();
    counts_ = AnyTensor::full({3}, 0, device, DType::int64);
    gradient_norm_ = Tensor<float>::zeros({}, device);
    for (Parameter& parameter : parameters) {
      const AnyTensor value = parameter.value;
      require(value.tracks_gradient() && value.view().is_contiguous() && value.device() == device,
              "optimizer: ", parameter.name, " must be contiguous, on ", device,
              " and made by a module or by with_gradient()");
      const DType type = acc_type(value.dtype());
      if (type != value.dtype() && !parameter.master.defined()) parameter.master = cast(value.detach(), type);
      if (value.dtype() == DType::float16) loss_scale_ = AnyTensor::full({}, 65536, device, DType::float32);
      entries_.push_back({std::move(parameter), AnyTensor::full(value.shape(), 0, device, type),
                          AnyTensor::full(value.shape(), 0, device, type),
                          AnyTensor::full({}, 0, device, DType::int64)});
    }
  }

 private:
  struct Entry {
    Parameter parameter;
    AnyTensor first_moment{}, second_moment{}, missed_steps{};
    double rate_scale = 1;
    Parameter ema{};
  };

  static void add_slot(op::AdamStep& call, const Entry& entry, const View& gradient) {
    const auto& [parameter, first_moment, second_moment, missed_steps, rate_scale, ema] = entry;
    call.slots.push_back({.value = parameter.value.view(),
                          .gradient = gradient,
                          .master = parameter.master.view(),
                          .first_moment = first_moment.view(),
                          .second_moment = second_moment.view(),
                          .rate_scale = rate_scale,
                          .ema = ema.value.view(),
                          .ema_master = ema.master.view(),
                          .missed_steps = missed_steps.view()});
    if (gradient) parameter.value.view().storage()->version = next_version();
    if (ema.value.defined()) ema.value.view().storage()->version = next_version();
  }

  AdamSettings settings_;
  std::vector<Entry> entries_;
  std::vector<Entry> untrained_;  ///< Buffers and frozen weights, which are only averaged.
  AnyTensor counts_, loss_scale_;
  Tensor<float> gradient_norm_;
  bool scaled_ = false;
};

/// Adam whose weight decay shrinks the weights directly (Loshchilov and Hutter, 2019).
class AdamW : public Adam {
 public:
  explicit AdamW(std::vector<Parameter> parameters, const AdamOptions& options = {})
      : Adam(std::move(parameters), options, true) {}
};

}  // namespace graphdepth
