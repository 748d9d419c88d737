#pragma once

// The graph operations' kernels, for kernels.cuh.
#include "graphdepth/backend/cuda/kernels/aggregate.cuh"
#include "graphdepth/backend/cuda/kernels/grid_mean.cuh"
#include "graphdepth/backend/cuda/kernels/knn.cuh"
#include "graphdepth/backend/cuda/kernels/knn_points.cuh"
#include "graphdepth/backend/cuda/kernels/sparse_structure.cuh"
