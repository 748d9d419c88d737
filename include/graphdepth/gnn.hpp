#pragma once

// Graphs, message passing, graph layers and neighbour sampling.
#include "graphdepth/graph/aggregate.hpp"
#include "graphdepth/graph/layers/edge_conv.hpp"
#include "graphdepth/graph/layers/gat.hpp"
#include "graphdepth/graph/layers/gat_v2.hpp"
#include "graphdepth/graph/layers/gcn.hpp"
#include "graphdepth/graph/layers/gin.hpp"
#include "graphdepth/graph/layers/sage.hpp"
#include "graphdepth/graph/neighbor_loader.hpp"
#include "graphdepth/graph/point_cloud.hpp"
#include "graphdepth/graph/structure.hpp"
#include "graphdepth/nn.hpp"
