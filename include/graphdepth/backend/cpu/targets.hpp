#pragma once

// Compiles the one kernel source once for each instruction set, each in a namespace of its own. Whatever the kernels
// include comes first, so that no shared function is compiled with instructions that the CPU may lack.

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstring>
#include <limits>
#include <numbers>
#include <numeric>
#include <utility>
#include <vector>

#include "graphdepth/backend/cpu/depthwise_rows.hpp"
#include "graphdepth/backend/cpu/geometry.hpp"
#include "graphdepth/backend/cpu/lowp_weights.hpp"
#include "graphdepth/backend/cpu/strided.hpp"
#include "graphdepth/backend/cpu/winograd_split.hpp"
#include "graphdepth/backend/kernels/adam.hpp"
#include "graphdepth/backend/kernels/csr.hpp"
#include "graphdepth/backend/kernels/group_norm.hpp"
#include "graphdepth/backend/kernels/running_statistics.hpp"
#include "graphdepth/core/random.hpp"
#include "graphdepth/ops/list.hpp"

#define GRAPHDEPTH_ELEMENT [[gnu::always_inline]] inline
#define GRAPHDEPTH_PRAGMA(tokens) _Pragma(#tokens)
#ifdef __clang__
#define GRAPHDEPTH_UNROLL _Pragma("unroll")
#define GRAPHDEPTH_BEGIN_TARGET(features) \
  GRAPHDEPTH_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define GRAPHDEPTH_END_TARGET _Pragma("clang attribute pop")
#else
#define GRAPHDEPTH_UNROLL _Pragma("GCC unroll 16")
#define GRAPHDEPTH_BEGIN_TARGET(features) _Pragma("GCC push_options") GRAPHDEPTH_PRAGMA(GCC target(features))
#define GRAPHDEPTH_END_TARGET _Pragma("GCC pop_options")
#endif

#define GRAPHDEPTH_TARGET f64
#define GRAPHDEPTH_REAL_BYTES 8
#define GRAPHDEPTH_VECTOR_BYTES 16
#define GRAPHDEPTH_VECTOR_REGISTERS 16
#include "graphdepth/backend/cpu/simd/kernels.inl"

#define GRAPHDEPTH_TARGET baseline
#define GRAPHDEPTH_REAL_BYTES 4
#define GRAPHDEPTH_VECTOR_BYTES 16
#ifdef __aarch64__
#define GRAPHDEPTH_VECTOR_REGISTERS 32
#else
#define GRAPHDEPTH_VECTOR_REGISTERS 16
#endif
#include "graphdepth/backend/cpu/simd/kernels.inl"

#ifdef __x86_64__
GRAPHDEPTH_BEGIN_TARGET("avx2,fma")
#define GRAPHDEPTH_TARGET avx2
#define GRAPHDEPTH_REAL_BYTES 4
#define GRAPHDEPTH_VECTOR_BYTES 32
#define GRAPHDEPTH_VECTOR_REGISTERS 16
#include "graphdepth/backend/cpu/simd/kernels.inl"
GRAPHDEPTH_END_TARGET

GRAPHDEPTH_BEGIN_TARGET("avx2,fma,avx512f,avx512vl,avx512bw,avx512dq")
#define GRAPHDEPTH_TARGET avx512
#define GRAPHDEPTH_REAL_BYTES 4
#define GRAPHDEPTH_VECTOR_BYTES 64
#define GRAPHDEPTH_VECTOR_REGISTERS 32
#include "graphdepth/backend/cpu/simd/kernels.inl"
GRAPHDEPTH_END_TARGET
#endif

#undef GRAPHDEPTH_ELEMENT
#undef GRAPHDEPTH_PRAGMA
#undef GRAPHDEPTH_UNROLL
#undef GRAPHDEPTH_BEGIN_TARGET
#undef GRAPHDEPTH_END_TARGET
