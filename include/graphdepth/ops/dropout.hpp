#pragma once

#include "graphdepth/ops/operands.hpp"

namespace graphdepth::op {

/// Fills y with 0 at the rate `probability` < 1, and else with 1 / (1 - probability). The generator is on the device,
/// so a replayed step draws afresh; every device draws the same.
struct DropoutMask {
  View state;  ///< An int64 scalar: the state of a `Random`, which moves on by one draw for each element.
  View y;
  double probability;
  Operands operands() const { return {{&state}, {&y, &state}}; }
};

}  // namespace graphdepth::op
