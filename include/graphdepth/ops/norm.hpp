#pragma once

#include "graphdepth/ops/operands.hpp"

namespace graphdepth::op {

/// Batch norm with known statistics: y = relu?((x - mean) / sqrt(variance + epsilon) * scale + shift + residual?).
struct BatchNorm {
  View x;                             ///< [..., channels]
  View mean, variance, scale, shift;  ///< [channels], accumulator type
  View residual{}, y;
  double epsilon;
  bool relu = false;
  Operands operands() const { return {{&x, &mean, &variance, &scale, &shift, &residual}, {&y}}; }
};

/// The mean and biased variance of each channel of x [..., channels], which has at least two rows. The running values
/// move by `momentum` towards the mean and the unbiased variance, in channels where both are finite.
struct BatchStatistics {
  View x;
  View mean, variance, running_mean, running_variance;  ///< [channels], accumulator type
  double momentum;
  Operands operands() const { return {{&x}, {&mean, &variance, &running_mean, &running_variance}}; }
};

struct BatchNormGradient {
  View dy{}, x;
  View y{};                    ///< The forward result if it went through a ReLU, else absent.
  View mean, variance, scale;  ///< [channels], accumulator type
  View dx{};
  View dscale{}, dshift{};  ///< [channels], accumulator type
  View dresidual{};         ///< Optional: dy where the ReLU let it through.
  double epsilon;
  bool batch_statistics;  ///< Whether mean and variance came from x.
  Operands operands() const { return {{&dy, &x, &y, &mean, &variance, &scale}, {&dx, &dscale, &dshift, &dresidual}}; }
};

/// Standardises each row of x [..., channels] by its own mean and biased variance, then scales and shifts it.
struct LayerNorm {
  View x;
  View scale, shift;  ///< [channels], accumulator type
  View y;
  double epsilon;
  Operands operands() const { return {{&x, &scale, &shift}, {&y}}; }
};

struct LayerNormGradient {
  View dy, x;
  View scale;  ///< [channels], accumulator type
  View dx;
  View dscale, dshift;  ///< [channels], accumulator type
  double epsilon;
  Operands operands() const { return {{&dy, &x, &scale}, {&dx, &dscale, &dshift}}; }
};

/// Standardises each of `groups` equal runs of the channels of each image, then scales and shifts each channel.
struct GroupNorm {
  View x;             ///< [batch, pixels, channels]
  View scale, shift;  ///< [channels], accumulator type
  View y;
  View statistics;  ///< [batch, groups, 2], accumulator type: receives each mean and 1 / sqrt(variance + epsilon).
  double epsilon;
  bool relu = false;
  Operands operands() const { return {{&x, &scale, &shift}, {&y, &statistics}}; }
};

struct GroupNormGradient {
  View dy, x;
  View y{};  ///< The forward result if it went through a ReLU, else absent.
  View scale, statistics;
  View dx;
  View dscale, dshift;  ///< [batch, channels], accumulator type: each image's share.
  Operands operands() const { return {{&dy, &x, &y, &scale, &statistics}, {&dx, &dscale, &dshift}}; }
};

}  // namespace graphdepth::op
