#pragma once

// The tensor library, the layers, the models and their files. The data sets and the trainer are in data/ and train/.

#include "graphdepth/graph/aggregate.hpp"
#include "graphdepth/graph/gat.hpp"
#include "graphdepth/graph/gcn.hpp"
#include "graphdepth/graph/sage.hpp"
#include "graphdepth/io/image.hpp"
#include "graphdepth/io/weights_writer.hpp"
#include "graphdepth/models/log_loss.hpp"
#include "graphdepth/nn/softmax.hpp"
#include "graphdepth/optim/adam.hpp"
#include "graphdepth/predictor.hpp"
#include "graphdepth/tensor/matmul.hpp"
#include "graphdepth/tensor/print.hpp"
#include "graphdepth/trace/program.hpp"
