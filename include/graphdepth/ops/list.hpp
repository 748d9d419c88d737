#pragma once

#include "graphdepth/ops/attention.hpp"
#include "graphdepth/ops/conv.hpp"
#include "graphdepth/ops/elementwise.hpp"
#include "graphdepth/ops/graph_list.hpp"
#include "graphdepth/ops/indexing.hpp"
#include "graphdepth/ops/integers.hpp"
#include "graphdepth/ops/matmul.hpp"
#include "graphdepth/ops/norm.hpp"
#include "graphdepth/ops/optimizer.hpp"
#include "graphdepth/ops/pool.hpp"
#include "graphdepth/ops/prepare_image.hpp"
#include "graphdepth/ops/random.hpp"
#include "graphdepth/ops/reduce.hpp"
#include "graphdepth/ops/regression_loss.hpp"
#include "graphdepth/ops/resize.hpp"

// The one list of the operations. The back-end interface, the back ends' dispatch and the trace are made from it.
// clang-format off
#define GRAPHDEPTH_INFERENCE_OPERATIONS(X)                                                                      \
  X(Copy) X(Elementwise) X(Reduce) X(Matmul) X(Conv2d) X(BatchNorm) X(LayerNorm) X(Softmax) X(Attention) X(Pool) \
  X(Resize) X(PrepareImage) GRAPHDEPTH_GRAPH_INFERENCE_OPERATIONS(X)
#define GRAPHDEPTH_TRAINING_OPERATIONS(X)                                                                       \
  X(Conv2dInputGradient) X(Conv2dWeightGradient) X(BatchStatistics) X(BatchNormGradient) X(LayerNormGradient)   \
  X(AttentionGradient) X(PoolGradient) X(ResizeGradient) X(RegressionLoss) X(RegressionLossGradient) X(AdamStep) \
  X(DropoutMask) X(RandomNormal) X(Compare) X(IntegerElementwise) X(IntegerReduce) X(Cumsum) X(Gather)           \
  X(ScatterAdd) X(Argsort) X(ConvTranspose2d) X(DepthwiseConv2d) X(DepthwiseWeightGradient) X(GroupNorm)         \
  X(GroupNormGradient) GRAPHDEPTH_GRAPH_TRAINING_OPERATIONS(X)
// clang-format on
