#pragma once

// The tensor library, the layers, the models and their files. The data sets and the trainer are in data/ and train/.
#include "graphdepth/compile/compile.hpp"
#include "graphdepth/gnn.hpp"
#include "graphdepth/io/image.hpp"
#include "graphdepth/models/log_loss.hpp"
#include "graphdepth/models/save_model.hpp"
#include "graphdepth/predictor.hpp"
#include "graphdepth/serialize/tensors.hpp"
