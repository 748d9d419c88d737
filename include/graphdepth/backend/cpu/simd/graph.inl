// The graph operations' kernels, for kernels.inl.
#include "graphdepth/backend/cpu/simd/aggregate.inl"
#include "graphdepth/backend/cpu/simd/grid_mean.inl"
#include "graphdepth/backend/cpu/simd/knn.inl"
#include "graphdepth/backend/cpu/simd/knn_points.inl"
