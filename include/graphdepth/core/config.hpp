#pragma once

#include <cstdint>

// nvcc takes no GCC above 15, so the headers that it reads stay C++20.
#if !defined(__CUDACC__) && (__cplusplus < 202302L || (defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 16))
#error "graphdepth needs -std=c++23, and GCC 16 or clang 22"
#endif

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
