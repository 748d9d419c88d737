#pragma once

#include "graphdepth/ops/operands.hpp"

namespace graphdepth::op {

/// Over the last axis.
struct Softmax {
  View x, y;
  bool logarithm = false;  ///< Gives the softmax's logarithm, which does not underflow.
  Operands operands() const { return {{&x}, {&y}}; }
};

/// For each of `heads` equal runs of the channels, y = softmax(query key' / sqrt(the run's length)) value. The
/// softmax's weights, and their gradient, may be rounded to the operands' type on their way into a product.
struct Attention {
  View query;       ///< [batch, queries, channels], as y is
  View key, value;  ///< [batch, keys, channels], with keys > 0
  View y;
  Index heads;
  View logsumexp{};  ///< [batch, heads, queries], accumulator type, which a back end may fill for its own gradient.
  Operands operands() const { return {{&query, &key, &value}, {&y, &logsumexp}}; }
};

struct AttentionGradient {
  View dy, query, key, value;
  View dquery, dkey, dvalue;
  Index heads;
  View y, logsumexp;  ///< As the forward call left them.
  Operands operands() const { return {{&dy, &query, &key, &value, &y, &logsumexp}, {&dquery, &dkey, &dvalue}}; }
};

}  // namespace graphdepth::op
