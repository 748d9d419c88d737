#pragma once

// Tensors and autograd. This header, nn.hpp and gnn.hpp need only the standard library.
#include "graphdepth/tensor/elementwise.hpp"
#include "graphdepth/tensor/layout.hpp"
#include "graphdepth/tensor/matmul.hpp"
#include "graphdepth/tensor/print.hpp"
#include "graphdepth/tensor/reductions.hpp"
#include "graphdepth/tensor/softmax.hpp"
