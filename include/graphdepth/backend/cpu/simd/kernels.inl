// Every SIMD kernel, for the target that targets.hpp has just set up. The order is that of their dependencies.
// clang-format off
namespace graphdepth::cpu::GRAPHDEPTH_TARGET {

/// Picks this namespace's overloads of `compute` and `prepare_filter`.
struct Target {};
using Real = std::conditional_t<GRAPHDEPTH_REAL_BYTES == 8, double, float>;

#include "graphdepth/backend/cpu/simd/vector.inl"
#include "graphdepth/backend/cpu/simd/math.inl"
#include "graphdepth/backend/kernels/elements.inl"
#include "graphdepth/backend/cpu/simd/elementwise.inl"
#include "graphdepth/backend/cpu/simd/reduce.inl"
#include "graphdepth/backend/cpu/simd/gemm/microkernel.inl"
#include "graphdepth/backend/cpu/simd/gemm/pack.inl"
#include "graphdepth/backend/cpu/simd/gemm/unpacked.inl"
#include "graphdepth/backend/cpu/simd/gemm/gemm.inl"
#include "graphdepth/backend/cpu/simd/conv/winograd_transforms.inl"
#include "graphdepth/backend/cpu/simd/conv/winograd.inl"
#include "graphdepth/backend/cpu/simd/conv/forward.inl"
#include "graphdepth/backend/cpu/simd/conv/backward.inl"
#include "graphdepth/backend/cpu/simd/conv/depthwise.inl"
#include "graphdepth/backend/cpu/simd/attention.inl"
#if GRAPHDEPTH_REAL_BYTES == 4
#include "graphdepth/backend/cpu/simd/lowp/packed_formats.inl"
#include "graphdepth/backend/cpu/simd/lowp/gemm.inl"
#include "graphdepth/backend/cpu/simd/lowp/int8_as_int16.inl"
#if GRAPHDEPTH_VECTOR_BYTES == 64
#include "graphdepth/backend/cpu/simd/lowp/bfloat16.inl"
#include "graphdepth/backend/cpu/simd/lowp/int8_winograd.inl"
#include "graphdepth/backend/cpu/simd/lowp/int8_stem.inl"
#elif defined(__aarch64__)
#include "graphdepth/backend/cpu/simd/lowp/int8_mmla.inl"
#endif
#include "graphdepth/backend/cpu/simd/lowp/int8.inl"
#include "graphdepth/backend/cpu/simd/lowp/attention.inl"
#endif
#include "graphdepth/backend/cpu/simd/norm.inl"
#include "graphdepth/backend/cpu/simd/norm_gradients.inl"
#include "graphdepth/backend/cpu/simd/group_norm.inl"
#include "graphdepth/backend/cpu/simd/pool.inl"
#include "graphdepth/backend/cpu/simd/resize.inl"
#include "graphdepth/backend/cpu/simd/graph.inl"
#include "graphdepth/backend/cpu/simd/random.inl"
#include "graphdepth/backend/cpu/simd/adam.inl"

}  // namespace graphdepth::cpu::GRAPHDEPTH_TARGET
// clang-format on

#undef GRAPHDEPTH_TARGET
#undef GRAPHDEPTH_REAL_BYTES
#undef GRAPHDEPTH_VECTOR_BYTES
#undef GRAPHDEPTH_VECTOR_REGISTERS
