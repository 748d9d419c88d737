#pragma once

// The graph operations' kernels, for kernels.cuh.
#include "graphdepth/backend/cuda/kernels/aggregate.cuh"
#include "graphdepth/backend/cuda/kernels/knn.cuh"
#include "graphdepth/backend/cuda/kernels/neighbour_mean.cuh"
#include "graphdepth/backend/cuda/kernels/reverse_edges.cuh"
