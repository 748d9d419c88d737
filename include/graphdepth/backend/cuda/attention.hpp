#pragma once

#include "graphdepth/backend/cuda/aligned_operands.hpp"
#include "graphdepth/backend/cuda/tiled_attention.hpp"

namespace graphdepth::cuda {

/// It never depends on the operands' addresses, so that the gradient finds the `logsumexp` that it needs.
inline bool takes_flash_attention(const Gpu& gpu, const View& query, Index heads) {
  constexpr Index max_grid_rows = 65535;
  return gpu.properties().has_mma && size_of(query.dtype()) == 2 && query.dim(2) == heads * flash_head_size &&
         query.dim(0) * heads <= max_grid_rows;
}

inline void attend(Gpu& gpu, Gemm& gemm, op::Attention call) {
  if (!takes_flash_attention(gpu, call.query, call.heads))
    return TiledAttention(gpu, gemm, call.query, call.key, call.value, call.heads).forward(call.y);
  with_aligned(gpu, {&call.query, &call.key, &call.value}, {&call.y},
               [&] { run_flash_attention(gpu, call, gpu.properties().multiprocessors); });
}

inline void attend(Gpu& gpu, Gemm& gemm, op::AttentionGradient call) {
  if (!takes_flash_attention(gpu, call.query, call.heads))
    return TiledAttention(gpu, gemm, call.query, call.key, call.value, call.heads).backward(call);
  with_aligned(gpu, {&call.query, &call.key, &call.value, &call.y, &call.dy}, {&call.dquery, &call.dkey, &call.dvalue},
               [&] { run_flash_attention(gpu, call); });
}

}  // namespace graphdepth::cuda
