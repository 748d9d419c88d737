#include <algorithm>
#include <optional>

#include "backend/trial.hpp"

namespace graphdepth::testing {
namespace {

struct SlotState {
  Array value, gradient, master, first_moment, second_moment;
  double rate_scale;
  Array ema = value, ema_master = first_moment;
  bool is_trained = true;
  Array missed_steps{DType::int64, {}};
};

struct OptimizerState {
  std::vector<SlotState> slots;
  Array counts, loss_scale;
};

struct StepCase {
  const char* name;
  AdamSettings settings{};
  AdamCounts counts{};
  std::optional<double> loss_scale{};
  std::optional<double> bad_gradient{};
};

Array counts_array(const AdamCounts& counts) {
  return Array::exactly(DType::int64, {3},
                        {static_cast<double>(counts.applied), static_cast<double>(counts.skipped),
                         static_cast<double>(counts.since_rescale)});
}

SlotState random_slot(Trial& trial, DType type, Index size, double gradient_scale) {
  const Array master = trial.uniform(acc_type(type), {size});
  Array value(type, {size});
  for (Index i = 0; i < size; ++i) value[i] = round_to(type, master[i].value);
  return {value,
          trial.uniform(type, {size}, -gradient_scale, gradient_scale),
          master,
          trial.uniform(acc_type(type), {size}),
          trial.uniform(acc_type(type), {size}, 0.01, 1),
          trial.coin() ? 1 : 0.25};
}

double scheduled_rate(const Schedule& schedule, Index step) {
  const auto ratio = [](Index a, Index b) { return static_cast<double>(a) / static_cast<double>(b); };
  if (step < schedule.warm_up) return schedule.peak * ratio(step + 1, schedule.warm_up);
  if (schedule.steps == 0) return schedule.peak;
  const double done = std::min(1.0, ratio(step - schedule.warm_up, schedule.steps - schedule.warm_up));
  return schedule.peak * std::pow(std::cos(done * std::numbers::pi / 2), 2);
}

/// torch.optim.Adam and AdamW.
void update(SlotState& slot, const AdamSettings& settings, Index step, const Rounded& gradient_scale) {
  const double rate = scheduled_rate(settings.learning_rate, step) * slot.rate_scale;
  double& missed_steps = slot.missed_steps[0].value;
  const double first_bias = 1 - std::pow(settings.beta1, double(step + 1) - missed_steps);
  const double second_bias = 1 - std::pow(settings.beta2, double(step + 1) - missed_steps);
  if (!slot.is_trained) ++missed_steps;
  for (Index i = 0; slot.is_trained && i < slot.value.size(); ++i) {
    Rounded weight = slot.master[i];
    Rounded gradient = slot.gradient[i] * gradient_scale;
    if (settings.decoupled_decay) {
      weight = weight * (1 - rate * settings.weight_decay);
    } else {
      gradient += settings.weight_decay * weight;
    }
    slot.first_moment[i] = settings.beta1 * slot.first_moment[i] + (1 - settings.beta1) * gradient;
    slot.second_moment[i] = settings.beta2 * slot.second_moment[i] + (1 - settings.beta2) * gradient * gradient;
    const Rounded denominator = sqrt(slot.second_moment[i] / second_bias) + settings.epsilon;
    slot.value[i] = slot.master[i] = weight - rate * (slot.first_moment[i] / first_bias) / denominator;
  }
  const double decay = step == 0 ? 0 : std::min(settings.ema_decay, double(step + 1) / double(step + 10));
  for (Index i = 0; i < slot.value.size(); ++i)
    slot.ema[i] = slot.ema_master[i] = slot.master[i] + decay * (slot.ema_master[i] - slot.master[i]);
}

/// The loss scale follows torch.amp.GradScaler, and clipping torch.nn.utils.clip_grad_norm_.
OptimizerState after_step(OptimizerState state, const StepCase& step, const Rounded& norm) {
  AdamCounts counts = step.counts;
  double& loss_scale = state.loss_scale[0].value;
  if (step.bad_gradient) {
    for (SlotState& slot : state.slots) {
      for (Array* kept :
           {&slot.value, &slot.master, &slot.first_moment, &slot.second_moment, &slot.ema, &slot.ema_master})
        *kept = kept->exact();
    }
    counts = {counts.applied, counts.skipped + 1, 0};
    loss_scale /= 2;
  } else {
    const Rounded limit = step.settings.max_gradient_norm / (norm + 1e-6);
    const Rounded clip = limit.value > 0 && limit.value < 1 ? limit : 1;
    for (SlotState& slot : state.slots) update(slot, step.settings, counts.applied, clip / loss_scale);
    counts = {counts.applied + 1, counts.skipped, (counts.since_rescale + 1) % 2000};
    if (counts.since_rescale == 0) loss_scale *= 2;
  }
  state.counts = counts_array(counts);
  return state;
}

void check_step(Trial& trial, const StepCase& step, const std::vector<Index>& sizes) {
  const double loss_scale = step.loss_scale.value_or(1);
  OptimizerState before{{}, counts_array(step.counts), Array::exactly(DType::float32, {}, {loss_scale})};
  for (const Index size : sizes) before.slots.push_back(random_slot(trial, trial.type, size, loss_scale));
  before.slots.push_back(random_slot(trial, acc_type(trial.type), 21, loss_scale));
  const bool averages = step.settings.ema_decay > 0;
  before.slots.back().is_trained = !averages;
  for (const Index size : {3, 4100}) {
    before.slots.push_back(random_slot(trial, trial.type, size, loss_scale));
    before.slots.back().is_trained = false;
  }
  for (SlotState& slot : before.slots) {
    if (trial.coin()) slot.missed_steps[0].value = double(trial.between(0, step.counts.applied));
    if (slot.value.type == slot.master.type) slot.ema = slot.ema_master;
  }
  if (step.bad_gradient) before.slots[sizes.size() - 1].gradient.values.back() = *step.bad_gradient;

  Rounded squares;
  for (const SlotState& slot : before.slots) {
    if (!slot.is_trained) continue;
    for (const Rounded& gradient : slot.gradient.values) squares += gradient * gradient;
  }
  const Array norm(DType::float32, {}, sqrt(squares) / loss_scale);
  const OptimizerState after = after_step(before, step, norm[0]);

  trial.check(text(step.name, " on ", before.slots.size(), " slots"), [&](Stage& stage) {
    op::AdamStep call{{},
                      step.settings,
                      stage.in_out("counts", before.counts, after.counts),
                      step.loss_scale ? stage.in_out("loss_scale", before.loss_scale, after.loss_scale) : View(),
                      stage.out("gradient_norm", norm)};
    for (std::size_t i = 0; i < before.slots.size(); ++i) {
      const SlotState& old = before.slots[i];
      const SlotState& next = after.slots[i];
      call.slots.push_back(
          {stage.in_out("value", old.value, next.value), old.is_trained ? stage.in(old.gradient) : View(),
           old.value.type == old.master.type ? View() : stage.in_out("master", old.master, next.master),
           stage.in_out("first_moment", old.first_moment, next.first_moment),
           stage.in_out("second_moment", old.second_moment, next.second_moment), old.rate_scale});
      call.slots.back().missed_steps = stage.in_out("missed_steps", old.missed_steps, next.missed_steps);
      if (!averages) continue;
      call.slots.back().ema = stage.in_out("ema", old.ema, next.ema);
      if (call.slots.back().master)
        call.slots.back().ema_master = stage.in_out("ema_master", old.ema_master, next.ema_master);
    }
    stage.run(call);
  });
}

}  // namespace

TEST_CASE("AdamStep unscales, clips, schedules and updates, or skips") {
  Schedule cosine(0.1);
  cosine.steps = 50;
  cosine.warm_up = 10;
  const AdamSettings adam{.learning_rate = 0.1, .beta1 = 0.8, .beta2 = 0.95, .epsilon = 1e-2, .weight_decay = 0.3};
  const AdamSettings adamw{
      .learning_rate = cosine, .weight_decay = 0.3, .decoupled_decay = true, .max_gradient_norm = 1, .ema_decay = 0.6};
  const std::vector<StepCase> steps = {
      {"the defaults' first step"},
      {"Adam with decay", adam, {3, 1, 2}},
      {"a norm below the limit", {.learning_rate = 0.1, .max_gradient_norm = 1e4}, {7, 0, 7}},
      {"the warm-up", adamw, {4, 2, 1}},
      {"the peak", adamw, {10, 0, 10}},
      {"the cosine, with a loss scale", adamw, {23, 5, 9}, 128},
      {"past the schedule's end", adamw, {60, 0, 60}},
      {"a loss scale that doubles", adam, {1999, 0, 1999}, 128},
      {"an infinite gradient", adamw, {5, 1, 3}, 128, infinity},
      {"a NaN gradient", adam, {5, 1, 3}, std::nullopt, not_a_number}};
  for (Trial& trial : trials()) {
    for (const StepCase& step : steps) check_step(trial, step, {1, 160, 3, 1031});
    check_step(trial, steps[5], {70001, 17});
    check_step(trial, steps[5], std::vector<Index>(150, 5));
  }
}

}  // namespace graphdepth::testing
