#pragma once

#include "graphdepth/ops/operands.hpp"

namespace graphdepth::op {

/// y = x? times a mask that is 0 at the rate `probability` < 1, and else 1 / (1 - probability). The generator is on the
/// device, so a replayed step draws afresh; every device draws the same.
struct DropoutMask {
  View state;  ///< An int64 scalar: the state of a `Random`, which moves on by one draw for each element.
  View y;
  double probability;
  View x{};
  Operands operands() const { return {{&state, &x}, {&y, &state}}; }
};

/// Fills the float32 y with what `Random::normal` gives, from the top 31 bits of its two draws for each element.
struct RandomNormal {
  View seed;  ///< An int64 scalar: the state of that `Random`.
  View y;
  Operands operands() const { return {{&seed}, {&y}}; }
};

}  // namespace graphdepth::op
