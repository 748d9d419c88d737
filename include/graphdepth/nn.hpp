#pragma once

// Layers and optimizers.
#include "graphdepth/nn/bicubic.hpp"
#include "graphdepth/nn/channel_attention.hpp"
#include "graphdepth/nn/conv_transpose.hpp"
#include "graphdepth/nn/dropout.hpp"
#include "graphdepth/nn/embedding.hpp"
#include "graphdepth/nn/group_norm.hpp"
#include "graphdepth/nn/linear.hpp"
#include "graphdepth/nn/loss.hpp"
#include "graphdepth/nn/norm.hpp"
#include "graphdepth/nn/pool.hpp"
#include "graphdepth/nn/resize.hpp"
#include "graphdepth/nn/transformer.hpp"
#include "graphdepth/optim/adam.hpp"
#include "graphdepth/optim/sgd.hpp"
#include "graphdepth/tensor.hpp"
