#pragma once

// Tensors and autograd. This header, nn.hpp and gnn.hpp need only the standard library.
#include "graphdepth/tensor/arange.hpp"
#include "graphdepth/tensor/cumsum.hpp"
#include "graphdepth/tensor/elementwise.hpp"
#include "graphdepth/tensor/in_place.hpp"
#include "graphdepth/tensor/indexing.hpp"
#include "graphdepth/tensor/layout.hpp"
#include "graphdepth/tensor/masks.hpp"
#include "graphdepth/tensor/matmul.hpp"
#include "graphdepth/tensor/pad.hpp"
#include "graphdepth/tensor/print.hpp"
#include "graphdepth/tensor/reductions.hpp"
#include "graphdepth/tensor/softmax.hpp"
#include "graphdepth/tensor/sort.hpp"

// Argument-dependent lookup does not see into the braces of `concat({x, y}, 0)`.
using graphdepth::concat;  // NOLINT(misc-unused-using-decls)
