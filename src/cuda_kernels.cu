#include "graphdepth/backend/cuda/kernels.cuh"
