#pragma once

#include "graphdepth/ops/operands.hpp"

namespace graphdepth::op {

/// Lists for each pixel of the map x the k other pixels of its image that are nearest by
/// feature_weight * |difference of features| + position_weight * |difference of positions|, nearest first and ties to
/// the lower index. A NaN distance counts as infinite. Indices run over the whole batch; 0 < k < height * width.
struct NearestNeighbours {
  static constexpr Index max_k = 64;
  View x;
  View offsets, neighbours;  ///< An Adjacency's: int32 [pixels + 1] and [pixels * k].
  Index k;
  double feature_weight, position_weight;
  Operands operands() const { return {{&x}, {&offsets, &neighbours}}; }
};

}  // namespace graphdepth::op
