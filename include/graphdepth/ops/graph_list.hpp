#pragma once

#include "graphdepth/ops/grid_mean.hpp"
#include "graphdepth/ops/knn.hpp"
#include "graphdepth/ops/sparse.hpp"
#include "graphdepth/ops/sparse_structure.hpp"

// The graph operations of list.hpp.
// clang-format off
#define GRAPHDEPTH_GRAPH_INFERENCE_OPERATIONS(X) X(GridMean) X(Aggregate) X(NearestNeighbours)
#define GRAPHDEPTH_GRAPH_TRAINING_OPERATIONS(X)                                                                  \
  X(GridMeanGradient) X(Sddmm) X(AggregateTies) X(NarrowIndices) X(CooToCsr) X(CsrToCoo) X(AddSelfLoops) \
  X(NearestPoints)
// clang-format on
