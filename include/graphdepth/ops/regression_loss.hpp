#pragma once

#include "graphdepth/ops/operands.hpp"

namespace graphdepth::op {

/// With e = depth - target on the pixels whose target is finite and positive, the loss sums
/// absolute * |e| + gradient * (|e right - e| + |e below - e|) + uncertainty * (|e| exp(-log_scale) + log_scale).
/// A difference needs both its pixels.
struct RegressionLossWeights {
  double absolute = 0.85, gradient = 0.15, uncertainty = 0.5;
};

/// All operands hold the accumulator type. The maps have one channel.
struct RegressionLoss {
  View prediction, log_scale, target;
  View total, valid;  ///< Scalars: the sum above, and the number of pixels in it.
  RegressionLossWeights weights;
  Operands operands() const { return {{&prediction, &log_scale, &target}, {&total, &valid}}; }
};

struct RegressionLossGradient {
  View dtotal, prediction, log_scale, target;
  View dprediction, dlog_scale;
  RegressionLossWeights weights;
  Operands operands() const { return {{&dtotal, &prediction, &log_scale, &target}, {&dprediction, &dlog_scale}}; }
};

}  // namespace graphdepth::op
