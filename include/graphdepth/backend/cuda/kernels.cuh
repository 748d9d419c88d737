#pragma once

// The definitions of what kernels.hpp declares. Include this in one .cu file of a program.
#include "graphdepth/backend/cuda/kernels/adam.cuh"
#include "graphdepth/backend/cuda/kernels/batch_norm.cuh"
#include "graphdepth/backend/cuda/kernels/cumsum.cuh"
#include "graphdepth/backend/cuda/kernels/depthwise.cuh"
#include "graphdepth/backend/cuda/kernels/dot_products.cuh"
#include "graphdepth/backend/cuda/kernels/elementwise.cuh"
#include "graphdepth/backend/cuda/kernels/flash_attention.cuh"
#include "graphdepth/backend/cuda/kernels/graph.cuh"
#include "graphdepth/backend/cuda/kernels/group_norm.cuh"
#include "graphdepth/backend/cuda/kernels/implicit_gemm.cuh"
#include "graphdepth/backend/cuda/kernels/indexing.cuh"
#include "graphdepth/backend/cuda/kernels/integers.cuh"
#include "graphdepth/backend/cuda/kernels/pool.cuh"
#include "graphdepth/backend/cuda/kernels/prepare_image.cuh"
#include "graphdepth/backend/cuda/kernels/random.cuh"
#include "graphdepth/backend/cuda/kernels/reduce.cuh"
#include "graphdepth/backend/cuda/kernels/regression_loss.cuh"
#include "graphdepth/backend/cuda/kernels/resize.cuh"
#include "graphdepth/backend/cuda/kernels/row_norms.cuh"
#include "graphdepth/backend/cuda/kernels/sort.cuh"

const void* graphdepth::cuda::any_kernel() { return reinterpret_cast<const void*>(&kernel<ThreadEach<PrepareImage>>); }
