#pragma once

#include "graphdepth/core/scalar.hpp"

namespace graphdepth::kernels {

/// Moves one channel's running statistics towards a batch's. One bad batch must not spoil them for good.
template <class Real>
GRAPHDEPTH_HOST_DEVICE void update_running_statistics(Real mean, Real variance, Index rows, Real momentum,
                                                      Real& running_mean, Real& running_variance) {
  if (!is_finite(mean) || !is_finite(variance)) return;
  running_mean += momentum * (mean - running_mean);
  running_variance += momentum * (variance * Real(rows) / Real(rows - 1) - running_variance);
}

}  // namespace graphdepth::kernels
