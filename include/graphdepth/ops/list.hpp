#pragma once

#include "graphdepth/ops/attention.hpp"
#include "graphdepth/ops/conv.hpp"
#include "graphdepth/ops/dropout.hpp"
#include "graphdepth/ops/elementwise.hpp"
#include "graphdepth/ops/knn.hpp"
#include "graphdepth/ops/matmul.hpp"
#include "graphdepth/ops/norm.hpp"
#include "graphdepth/ops/optimizer.hpp"
#include "graphdepth/ops/pool.hpp"
#include "graphdepth/ops/reduce.hpp"
#include "graphdepth/ops/regression_loss.hpp"
#include "graphdepth/ops/resize.hpp"
#include "graphdepth/ops/sparse.hpp"

// The one list of the operations. The back-end interface, the back ends' dispatch and the trace are made from it.
// clang-format off
#define GRAPHDEPTH_INFERENCE_OPERATIONS(X)                                                                            \
  X(Copy) X(Elementwise) X(Reduce) X(Matmul) X(Conv2d) X(BatchNorm) X(LayerNorm) X(Softmax) X(Attention) X(Pool) X(Resize)  \
  X(NeighbourMean) X(NearestNeighbours) X(PrepareImage)
#define GRAPHDEPTH_TRAINING_OPERATIONS(X)                                                                             \
  X(Conv2dInputGradient) X(Conv2dWeightGradient) X(BatchStatistics) X(BatchNormGradient) X(LayerNormGradient)     \
  X(AttentionGradient) X(PoolGradient) X(ResizeGradient) X(ReverseEdges) X(NeighbourMeanGradient) X(RegressionLoss)        \
  X(RegressionLossGradient) X(AdamStep) X(Aggregate) X(Sddmm) X(AggregateTies) X(DropoutMask)
// clang-format on
