#pragma once

// Graphs, message passing and graph layers.
#include "graphdepth/graph/aggregate.hpp"
#include "graphdepth/graph/layers/gat.hpp"
#include "graphdepth/graph/layers/gcn.hpp"
#include "graphdepth/graph/layers/sage.hpp"
#include "graphdepth/nn.hpp"
