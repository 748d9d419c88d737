// The graph operations' kernels, for kernels.inl.
#include "graphdepth/backend/cpu/simd/aggregate.inl"
#include "graphdepth/backend/cpu/simd/knn.inl"
