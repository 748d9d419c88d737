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
  X(Copy) X(Map) X(Reduce) X(Matmul) X(Convolve) X(Normalize) X(LayerNorm) X(Softmax) X(Attention) X(Pool) X(Resize)  \
  X(NeighbourMean) X(NearestNeighbours) X(PrepareImage)
#define GRAPHDEPTH_TRAINING_OPERATIONS(X)                                                                             \
  X(ConvolveInputGradient) X(ConvolveWeightGradient) X(BatchStatistics) X(NormalizeGradient) X(LayerNormGradient)     \
  X(AttentionGradient) X(PoolGradient) X(ResizeGradient) X(ReverseEdges) X(NeighbourMeanGradient) X(DepthLoss)        \
  X(DepthLossGradient) X(AdamStep) X(Aggregate) X(EntryProducts) X(SumMatches) X(DropoutMask)
// clang-format on
