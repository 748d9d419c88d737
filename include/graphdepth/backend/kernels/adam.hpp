#pragma once

#include <cmath>
#include <cstdint>

#include "graphdepth/core/scalar.hpp"
#include "graphdepth/ops/adam_settings.hpp"

namespace graphdepth::kernels {

/// The rate of step `step`, counted from 0.
GRAPHDEPTH_HOST_DEVICE inline double rate_at(const Schedule& schedule, Index step) {
  if (step < schedule.warm_up) return schedule.peak * double(step + 1) / double(schedule.warm_up);
  if (schedule.steps == 0) return schedule.peak;
  if (step >= schedule.steps) return 0;
  const double progress = double(step - schedule.warm_up) / double(schedule.steps - schedule.warm_up);
  return schedule.peak * 0.5 * (1 + std::cos(3.14159265358979323846 * progress));
}

/// What every weight's update shares in one step.
template <class Real>
struct AdamFactors {
  bool apply;
  UpdateRule rule;
  Real gradient_scale, rate, coupled_decay, decoupled_decay;
  Real first_gain, second_gain, first_unbias, second_unbias, epsilon, momentum, ema_decay;
  double beta1, beta2;
  Index steps;  ///< Applied, with this one.

  GRAPHDEPTH_HOST_DEVICE void set_bias_correction(Index updates) {
    first_unbias = Real(1 / (1 - std::pow(beta1, double(updates))));
    second_unbias = Real(1 / std::sqrt(1 - std::pow(beta2, double(updates))));
  }

  /// For a parameter with a gradient. `missed_steps` may be null.
  GRAPHDEPTH_HOST_DEVICE AdamFactors for_parameter(const std::int64_t* missed_steps, Real decay_scale) const {
    AdamFactors own = *this;
    own.coupled_decay *= decay_scale;
    own.decoupled_decay *= decay_scale;
    if (missed_steps != nullptr && *missed_steps != 0) own.set_bias_correction(steps - *missed_steps);
    return own;
  }
};

/// The loss scale halves on each overflow, and doubles after this many steps without one.
inline constexpr Index steps_before_doubling_loss_scale = 2000;

/// Decides a step from the sum of the squared, still scaled gradients, and counts it. `loss_scale` may be null.
template <class Real>
GRAPHDEPTH_HOST_DEVICE AdamFactors<Real> begin_adam_step(const AdamSettings& settings, double sum_of_squares,
                                                         AdamCounts& counts, float* loss_scale, float& gradient_norm) {
  const double unscale = loss_scale != nullptr ? 1.0 / *loss_scale : 1.0;
  const double norm = std::sqrt(sum_of_squares) * unscale;
  gradient_norm = float(norm);
  if (!is_finite(norm)) {
    ++counts.skipped;
    counts.since_rescale = 0;
    if (loss_scale != nullptr && *loss_scale > 0x1p-14F) *loss_scale /= 2;
    return {};
  }
  if (++counts.since_rescale == steps_before_doubling_loss_scale) {
    counts.since_rescale = 0;
    if (loss_scale != nullptr && *loss_scale < 0x1p24F) *loss_scale *= 2;
  }
  const double clip = settings.max_gradient_norm > 0 ? std::fmin(1.0, settings.max_gradient_norm / (norm + 1e-6)) : 1.0;
  const double rate = rate_at(settings.learning_rate, counts.applied);
  const auto steps = double(++counts.applied);
  AdamFactors<Real> factors{.apply = true,
                            .rule = settings.rule,
                            .gradient_scale = Real(unscale * clip),
                            .rate = Real(rate),
                            .coupled_decay = Real(settings.decoupled_decay ? 0 : settings.weight_decay),
                            .decoupled_decay = Real(settings.decoupled_decay ? settings.weight_decay : 0),
                            .first_gain = Real(1 - settings.beta1),
                            .second_gain = Real(1 - settings.beta2),
                            .first_unbias = 0,
                            .second_unbias = 0,
                            .epsilon = Real(settings.epsilon),
                            .momentum = Real(settings.beta1),
                            // The first step copies, and the decay then rises, so the starting weights soon fade.
                            .ema_decay = Real(steps > 1 ? std::fmin(settings.ema_decay, steps / (steps + 9)) : 0),
                            .beta1 = settings.beta1,
                            .beta2 = settings.beta2,
                            .steps = counts.applied};
  factors.set_bias_correction(counts.applied);
  return factors;
}

}  // namespace graphdepth::kernels
