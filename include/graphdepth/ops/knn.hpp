#pragma once

#include "graphdepth/ops/operands.hpp"

namespace graphdepth::op {

/// Lists for each pixel of the map x the k other pixels of its image that are nearest by
/// feature_weight * |difference of features| + position_weight * |difference of positions|, nearest first and ties to
/// the lower index. A NaN distance counts as infinite. Indices run over the whole batch; 0 < k < height * width.
struct NearestNeighbours {
  static constexpr Index max_k = 64;
  View x;
  View offsets, neighbours;  ///< A Csr's: int32 [pixels + 1] and [pixels * k].
  Index k;
  double feature_weight, position_weight;
  Operands operands() const { return {{&x}, {&offsets, &neighbours}}; }
};

/// Lists for each query the k points that are nearest by Euclidean distance, nearest first and ties to the lower index.
/// A NaN distance counts as infinite. k is from 1 to the number of candidates.
struct NearestPoints {
  View points, queries;  ///< [points, coordinates] and [queries, coordinates]
  /// Part of a Csr's: int32 [queries + 1], which start at `first_entry`, and [queries, k], in which the points are
  /// numbered from `first_point`.
  View offsets, neighbours;
  Index first_entry = 0, first_point = 0;
  bool skips_self = false;  ///< Point i is no candidate for query i.
  /// If positive, only nearer points are listed, and `first_point - 1` fills the rest of a list.
  double radius = 0;
  Operands operands() const { return {{&points, &queries}, {&offsets, &neighbours}}; }
};

}  // namespace graphdepth::op
