#pragma once

#include "graphdepth/ops/knn.hpp"
#include "graphdepth/ops/sparse.hpp"

// The graph operations of list.hpp.
// clang-format off
#define GRAPHDEPTH_GRAPH_INFERENCE_OPERATIONS(X) X(NeighbourMean) X(NearestNeighbours)
#define GRAPHDEPTH_GRAPH_TRAINING_OPERATIONS(X) \
  X(ReverseEdges) X(NeighbourMeanGradient) X(Aggregate) X(Sddmm) X(AggregateTies)
// clang-format on
