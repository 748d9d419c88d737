#include "cuda/hosted/ptx.hpp"
// The back end's kernels, unchanged.
#include "graphdepth/backend/cuda/kernels.cuh"
