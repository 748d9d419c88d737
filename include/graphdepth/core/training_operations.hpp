#pragma once

#include <vector>

#include "graphdepth/core/adam_settings.hpp"
#include "graphdepth/core/operations.hpp"

/// The calls that only training needs, under the rules in operations.hpp. dx is the gradient of x, and so on.
namespace graphdepth::op {

struct ConvolveInputGradient {
  View dy, weight, dx;
  Window window;
  bool accumulate = false;  ///< Adds to what dx holds.
  Operands operands() const { return {{&dy, &weight}, {&dx}}; }
};

struct ConvolveWeightGradient {
  View x, dy, dweight;
  Window window;
  Operands operands() const { return {{&x, &dy}, {&dweight}}; }
};

/// The mean and biased variance of each channel of x [..., channels], which has at least two rows. The running values
/// move by `momentum` towards the mean and the unbiased variance, in channels where both are finite.
struct BatchStatistics {
  View x;
  View mean, variance, running_mean, running_variance;  ///< [channels], wide
  double momentum;
  Operands operands() const { return {{&x}, {&mean, &variance, &running_mean, &running_variance}}; }
};

struct NormalizeGradient {
  View dy, x;
  View y{};                    ///< The forward result if it went through a ReLU, else absent.
  View mean, variance, scale;  ///< [channels], wide
  View dx;
  View dscale, dshift;  ///< [channels], wide
  View dresidual{};     ///< Optional: dy where the ReLU let it through.
  double epsilon;
  bool batch_statistics;  ///< Whether mean and variance came from x.
  Operands operands() const { return {{&dy, &x, &y, &mean, &variance, &scale}, {&dx, &dscale, &dshift, &dresidual}}; }
};

struct LayerNormGradient {
  View dy, x;
  View scale;  ///< [channels], wide
  View dx;
  View dscale, dshift;  ///< [channels], wide
  double epsilon;
  Operands operands() const { return {{&dy, &x, &scale}, {&dx, &dscale, &dshift}}; }
};

struct AttentionGradient {
  View dy, query, key, value;
  View dquery, dkey, dvalue;
  Index heads;
  View y, logsumexp;  ///< As the forward call left them.
  Operands operands() const { return {{&dy, &query, &key, &value, &y, &logsumexp}, {&dquery, &dkey, &dvalue}}; }
};

struct PoolGradient {
  Pooling pooling;
  View dy, winner{}, dx;
  Window window;
  Operands operands() const { return {{&dy, &winner}, {&dx}}; }
};

/// Reads the leading channels of dy, as many as dx has; the rest belong to the skip.
struct ResizeGradient {
  View dy, dx;
  Operands operands() const { return {{&dy}, {&dx}}; }
};

/// Turns every edge of a graph of lists around. Each new list is in rising order, so sums over it repeat exactly.
struct ReverseEdges {
  Adjacency graph;
  View offsets, neighbours;
  Operands operands() const { return {{&graph.offsets, &graph.neighbours}, {&offsets, &neighbours}}; }
};

struct NeighbourMeanGradient {
  Adjacency graph, reversed;
  View dy, dx;
  bool append_self = false;
  Operands operands() const { return {{&dy, &graph.offsets, &reversed.offsets, &reversed.neighbours}, {&dx}}; }
};

/// With e = depth - target on the pixels whose target is finite and positive, the loss sums
/// absolute * |e| + gradient * (|e right - e| + |e below - e|) + uncertainty * (|e| exp(-log_scale) + log_scale).
/// A difference needs both its pixels.
struct DepthLossWeights {
  double absolute = 0.85, gradient = 0.15, uncertainty = 0.5;
};

/// All operands are wide. The maps have one channel.
struct DepthLoss {
  View depth, log_scale, target;
  View total, valid;  ///< Scalars: the sum above, and the number of pixels in it.
  DepthLossWeights weights;
  Operands operands() const { return {{&depth, &log_scale, &target}, {&total, &valid}}; }
};

struct DepthLossGradient {
  View dtotal, depth, log_scale, target;
  View ddepth, dlog_scale;
  DepthLossWeights weights;
  Operands operands() const { return {{&dtotal, &depth, &log_scale, &target}, {&ddepth, &dlog_scale}}; }
};

/// One update of all parameters: divides the gradients by the loss scale, clips them and applies Adam, or changes no
/// parameter if they are not finite. Everything that varies between steps is on the device, so a step can be replayed.
struct AdamStep {
  struct Slot {
    View value, gradient;              ///< Of one type, which may differ between slots.
    View master{};                     ///< Beside a 16-bit value: the float32 weights, which `value` is rounded from.
    View first_moment, second_moment;  ///< Wide.
    double rate_scale = 1;
    /// Optional: the value's exponential moving average and its master. Such a slot may have no gradient or moments.
    View ema{}, ema_master{};
  };
  std::vector<Slot> slots;
  AdamSettings settings;
  View counts;         ///< An AdamCounts.
  View loss_scale{};   ///< An optional float32 scalar, which the step adapts.
  View gradient_norm;  ///< A float32 scalar that receives the unscaled norm before clipping.
};

}  // namespace graphdepth::op
