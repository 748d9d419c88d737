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

/// What a parameter group sets for itself. The rest, and the shape of the schedule, are the optimizer's.
struct GroupOptions {
  std::optional<double> learning_rate{}, weight_decay{};
};

/// What `Adam`, `AdamW` and `SGD` share: groups, clipping, a schedule and, for float16 weights, dynamic loss scaling. A
/// step whose gradient is not finite changes no weight, and does not advance the schedule. `backward` and `step` never
/// wait for the device.
class Optimizer {
 public:
  /// Returns the group's number. The constructor's parameters are group 0.
  std::size_t add_param_group(std::vector<Parameter> parameters, const GroupOptions& options = {}) {
    const Group group{options.learning_rate.value_or(settings_.learning_rate.peak),
                      options.weight_decay.value_or(settings_.weight_decay)};
    require(group.learning_rate >= 0 && group.weight_decay >= 0,
            "optimizer: the rate and the decay must not be negative");
    std::vector<Entry> added;
    added.reserve(parameters.size());
    for (Parameter& parameter : parameters) added.push_back(entry_for(std::move(parameter)));
    for (Entry& entry : added) {
      if (entry.parameter.value.dtype() == DType::float16 && !loss_scale_.defined())
        loss_scale_ = AnyTensor::full({}, 65536, counts_.device(), DType::float32);
      entries_.push_back(std::move(entry));
    }
    groups_.push_back(group);
    return groups_.size() - 1;
  }

  /// With a schedule, this is its peak.
  double learning_rate(std::size_t group = 0) const { return groups_[checked(group)].learning_rate; }
  /// A step that a GPU has captured keeps the rates that it had.
  void set_learning_rate(double rate, std::size_t group) {
    require(rate >= 0, "optimizer: the rate must not be negative, but got ", rate);
    groups_[checked(group)].learning_rate = rate;
  }
  /// Of every group.
  void set_learning_rate(double rate) {
    for (std::size_t group = 0; group < groups_.size(); ++group) set_learning_rate(rate, group);
  }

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
    // Each slot scales these to its group's.
    call.settings.learning_rate.peak = learning_rate() > 0 ? learning_rate() : 1;
    call.settings.weight_decay = 1;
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
      // Groups may come from different modules, whose names repeat.
      const std::string name =
          entry.group == 0 ? entry.parameter.name : text("group", entry.group, ".", entry.parameter.name);
      const bool is_conv_weight = entry.parameter.is_conv_weight;
      if (entry.first_moment.defined())
        tensors.push_back({"first_moment." + name, entry.first_moment, {}, is_conv_weight});
      if (!entry.second_moment.defined()) continue;
      tensors.push_back({"second_moment." + name, entry.second_moment, {}, is_conv_weight});
      // Files from before 0.2.0 lack these, and have one count for all parameters.
      tensors.push_back({.name = "missed_steps." + name, .value = entry.missed_steps, .fallback = zero});
    }
    return tensors;
  }

 protected:
  Optimizer(std::vector<Parameter> parameters, const AdamSettings& settings) : settings_(settings) {
    require(!parameters.empty(), "optimizer: got no parameters");
    require(settings.max_gradient_norm >= 0, "optimizer: max_gradient_norm must not be negative");
    const Device device = parameters[0].value.device();
    counts_ = AnyTensor::full({3}, 0, device, DType::int64);
    gradient_norm_ = Tensor<float>::zeros({}, device);
    add_param_group(std::move(parameters));
  }

 private:
  struct Group {
    double learning_rate, weight_decay;
  };

  struct Entry {
    Parameter parameter;
    AnyTensor first_moment{}, second_moment{}, missed_steps{};
    std::size_t group = 0;
    double rate_scale = 1;
    Parameter ema{};
  };

  std::size_t checked(std::size_t group) const {
    require(group < groups_.size(), "optimizer: there is no group ", group, " among ", groups_.size());
    return group;
  }

  Entry entry_for(Parameter parameter) const {
    const AnyTensor value = parameter.value;
    const Device& device = counts_.device();
    require(value.tracks_gradient() && value.view().is_contiguous() && value.device() == device,
            "optimizer: ", parameter.name, " must be contiguous, on ", device,
            " and made by a module or by with_gradient()");
    require(std::ranges::none_of(entries_,
                                 [&](const Entry& entry) { return entry.parameter.value.node() == value.node(); }),
            "optimizer: ", parameter.name, " is in two groups");
    const DType type = acc_type(value.dtype());
    if (type != value.dtype() && !parameter.master.defined()) parameter.master = cast(value.detach(), type);
    Entry entry{.parameter = std::move(parameter), .group = groups_.size()};
    const bool is_adam = settings_.rule == UpdateRule::adam;
    if (is_adam || settings_.beta1 > 0) entry.first_moment = AnyTensor::full(value.shape(), 0, device, type);
    if (is_adam) {
      entry.second_moment = AnyTensor::full(value.shape(), 0, device, type);
      entry.missed_steps = AnyTensor::full({}, 0, device, DType::int64);
    }
    return entry;
  }

  void add_slot(op::AdamStep& call, const Entry& entry, const View& gradient) const {
    const auto& [parameter, first_moment, second_moment, missed_steps, group, rate_scale, ema] = entry;
    call.slots.push_back({.value = parameter.value.view(),
                          .gradient = gradient,
                          .master = parameter.master.view(),
                          .first_moment = first_moment.view(),
                          .second_moment = second_moment.view(),
                          .rate_scale = rate_scale * (groups_[group].learning_rate / call.settings.learning_rate.peak),
                          .ema = ema.value.view(),
                          .ema_master = ema.master.view(),
                          .missed_steps = missed_steps.view(),
                          .decay_scale = groups_[group].weight_decay});
    if (gradient) parameter.value.view().storage()->version = next_version();
    if (ema.value.defined()) ema.value.view().storage()->version = next_version();
  }

  AdamSettings settings_;
  std::vector<Group> groups_;
  std::vector<Entry> entries_;
  std::vector<Entry> untrained_;  ///< Buffers and frozen weights, which are only averaged.
  AnyTensor counts_, loss_scale_;
  Tensor<float> gradient_norm_;
  bool scaled_ = false;
};

}  // namespace graphdepth
