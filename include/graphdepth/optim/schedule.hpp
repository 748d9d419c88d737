#pragma once

#include "graphdepth/backend/kernels/adam.hpp"
#include "graphdepth/core/error.hpp"

namespace graphdepth {

/// A rate that rises to `peak` over the first `warm_up` steps, then falls along a half cosine to zero at `steps`.
inline Schedule cosine(double peak, Index steps, Index warm_up = 0) {
  require(steps > 0 && warm_up >= 0 && warm_up <= steps, "cosine: wants 0 <= warm_up <= steps and steps > 0 but got ",
          warm_up, " and ", steps);
  Schedule schedule = peak;
  schedule.steps = steps;
  schedule.warm_up = warm_up;
  return schedule;
}

using kernels::rate_at;

}  // namespace graphdepth
