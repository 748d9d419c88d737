#pragma once

#include <cstdint>

/// Marks what CUDA kernels call as well as the host. It changes where a function runs, never its body.
#ifdef __CUDACC__
#define GRAPHDEPTH_HOST_DEVICE __host__ __device__
#else
#define GRAPHDEPTH_HOST_DEVICE
#endif

/// Marks functions that are slow to compile, which are defined in `.ipp` files. A project may define
/// GRAPHDEPTH_SEPARATE_COMPILATION everywhere and include <graphdepth/implementation.hpp> in one file.
#ifdef GRAPHDEPTH_SEPARATE_COMPILATION
#define GRAPHDEPTH_COMPILED
#else
#define GRAPHDEPTH_COMPILED inline
#endif

namespace graphdepth {

/// Sizes, strides and positions. Signed, so that differences and padded coordinates need no casts.
using Index = std::int64_t;

GRAPHDEPTH_HOST_DEVICE constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
GRAPHDEPTH_HOST_DEVICE constexpr Index round_up(Index value, Index step) { return ceil_div(value, step) * step; }

}  // namespace graphdepth
