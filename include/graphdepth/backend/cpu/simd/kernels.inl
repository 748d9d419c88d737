// Every SIMD kernel, for the target that targets.hpp has just set up. The order is that of their dependencies.
// clang-format off
namespace graphdepth::cpu::GRAPHDEPTH_TARGET {

/// Picks this namespace's overloads of `compute` and `prepare_filter`.
struct Target {};
using Real = std::conditional_t<GRAPHDEPTH_REAL_BYTES == 8, double, float>;

#include "graphdepth/backend/cpu/simd/vector.inl"
#include "graphdepth/backend/cpu/simd/math.inl"
#include "graphdepth/backend/kernels/elements.inl"
#include "graphdepth/backend/cpu/simd/map.inl"
#include "graphdepth/backend/cpu/simd/reduce.inl"
#include "graphdepth/backend/cpu/simd/tile.inl"
#include "graphdepth/backend/cpu/simd/pack.inl"
#include "graphdepth/backend/cpu/simd/product.inl"
#include "graphdepth/backend/cpu/simd/winograd_transforms.inl"
#include "graphdepth/backend/cpu/simd/winograd.inl"
#include "graphdepth/backend/cpu/simd/convolve.inl"
#include "graphdepth/backend/cpu/simd/convolve_gradients.inl"
#include "graphdepth/backend/cpu/simd/attention.inl"
#if GRAPHDEPTH_REAL_BYTES == 4
#include "graphdepth/backend/cpu/simd/words.inl"
#include "graphdepth/backend/cpu/simd/narrow_product.inl"
#include "graphdepth/backend/cpu/simd/widened_bytes.inl"
#if GRAPHDEPTH_VECTOR_BYTES == 64
#include "graphdepth/backend/cpu/simd/bfloat16.inl"
#include "graphdepth/backend/cpu/simd/byte_winograd.inl"
#include "graphdepth/backend/cpu/simd/byte_photo.inl"
#endif
#include "graphdepth/backend/cpu/simd/quantized.inl"
#include "graphdepth/backend/cpu/simd/quantized_attention.inl"
#endif
#include "graphdepth/backend/cpu/simd/norm.inl"
#include "graphdepth/backend/cpu/simd/norm_gradients.inl"
#include "graphdepth/backend/cpu/simd/pool.inl"
#include "graphdepth/backend/cpu/simd/resize.inl"
#include "graphdepth/backend/cpu/simd/aggregate.inl"
#include "graphdepth/backend/cpu/simd/nearest.inl"
#include "graphdepth/backend/cpu/simd/adam.inl"

}  // namespace graphdepth::cpu::GRAPHDEPTH_TARGET
// clang-format on

#undef GRAPHDEPTH_TARGET
#undef GRAPHDEPTH_REAL_BYTES
#undef GRAPHDEPTH_VECTOR_BYTES
#undef GRAPHDEPTH_VECTOR_REGISTERS
