#pragma once

#include <cstdint>

#include "graphdepth/core/config.hpp"

namespace graphdepth {

/// A learning rate over time. It is plain data so that a replayed step can evaluate it on the device.
struct Schedule {
  double peak = 1e-3;
  Index steps = 0;    ///< A half cosine falls from `peak` to zero at this step; 0 keeps the rate at `peak`.
  Index warm_up = 0;  ///< First the rate rises in a line, to reach `peak` on the last of these steps.

  Schedule() = default;
  constexpr Schedule(double rate) : peak(rate) {}
};

/// The last two are SGD, whose momentum is `beta1`.
enum class UpdateRule : std::uint8_t { adam, momentum, nesterov };

struct AdamSettings {
  Schedule learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;
  bool decoupled_decay = false;  ///< AdamW shrinks the weights; Adam adds the decay to the gradient.
  double max_gradient_norm = 0;  ///< Over all parameters together; 0 turns clipping off.
  double ema_decay = 0;          ///< For the slots that keep an exponential moving average.
  UpdateRule rule = UpdateRule::adam;
};

/// An optimizer's progress, which lives on the device as three int64 values.
struct AdamCounts {
  std::int64_t applied = 0;
  std::int64_t skipped = 0;        ///< Steps whose gradient was not finite.
  std::int64_t since_rescale = 0;  ///< Steps applied since the loss scale last changed.
};

}  // namespace graphdepth
