#pragma once

#include <vector>

#include "graphdepth/ops/adam_settings.hpp"
#include "graphdepth/ops/operands.hpp"

namespace graphdepth::op {

/// One update of all parameters: divides the gradients by the loss scale, clips them and applies the rule, or changes
/// no parameter if they are not finite. Everything that varies between steps is on the device, so a step can be
/// replayed.
struct AdamStep {
  struct Slot {
    View value, gradient;              ///< Of one type, which may differ between slots. The gradient is optional.
    View master{};                     ///< Beside a 16-bit value: the float32 weights, which `value` is rounded from.
    View first_moment, second_moment;  ///< Accumulator type. SGD has no second one, and no first without momentum.
    double rate_scale = 1;
    View ema{}, ema_master{};  ///< Optional: the value's exponential moving average and its master.
    /// An optional int64 scalar: the applied steps in which this slot had no gradient. Its bias correction leaves them
    /// out.
    View missed_steps{};
    double decay_scale = 1;  ///< Of the weight decay.
  };
  std::vector<Slot> slots;
  AdamSettings settings;
  View counts;         ///< An AdamCounts.
  View loss_scale{};   ///< An optional float32 scalar, which the step adapts.
  View gradient_norm;  ///< A float32 scalar that receives the unscaled norm before clipping.
};

}  // namespace graphdepth::op
