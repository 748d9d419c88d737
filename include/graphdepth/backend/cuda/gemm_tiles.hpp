#pragma once

#include <algorithm>
#include <iterator>
#include <vector>

#include "graphdepth/backend/cuda/queue.hpp"
#include "graphdepth/core/config.hpp"

namespace graphdepth::cuda {

/// What a block of the implicit GEMM computes at once. The warps that m and n leave over split k.
struct GemmTile {
  int m, n, k;
  int warps_m, warps_n, stages;
};

/// None needs more shared memory than the 99 KB of sm_86 and sm_89.
inline constexpr GemmTile gemm_tiles[] = {{128, 128, 64, 2, 4, 3}, {128, 64, 64, 2, 2, 4}, {64, 64, 128, 2, 2, 3},
                                          {48, 64, 128, 1, 2, 3},  {128, 32, 64, 4, 1, 4}, {32, 32, 128, 1, 1, 6}};

struct GemmTiling {
  int tile = 0;    ///< In `gemm_tiles`.
  int splits = 1;  ///< How many blocks share the k of each tile.
};

/// Each tile with its best split, fastest first by a cost model of the GPU.
inline std::vector<GemmTiling> rank_gemm_tilings(Index m, Index n, Index k, Index multiprocessors) {
  const auto cycles = [&](GemmTiling tiling) {
    const GemmTile& tile = gemm_tiles[tiling.tile];
    const Index waves = ceil_div(ceil_div(m, tile.m) * ceil_div(n, tile.n) * tiling.splits, multiprocessors);
    const double area = tile.m * tile.n;
    const double per_k = (tile.m + tile.n) / 40.0 + area / 2000;
    const double block = double(ceil_div(ceil_div(k, tile.k), tiling.splits) * tile.k) * per_k + area / 8 + 500;
    return double(waves) * block + (tiling.splits > 1 ? 2500 + tiling.splits * area / 8 : 0);
  };
  std::vector<GemmTiling> tilings;
  for (const GemmTile& tile : gemm_tiles) {
    const bool can_split = ceil_div(m, tile.m) * ceil_div(n, tile.n) <= Queue::counter_count;
    GemmTiling best{int(tilings.size())};
    for (int splits = 2; can_split && splits <= std::min<Index>(ceil_div(k, tile.k), 16); ++splits) {
      if (cycles({best.tile, splits}) < cycles(best)) best.splits = splits;
    }
    tilings.push_back(best);
  }
  std::stable_sort(tilings.begin(), tilings.end(), [&](GemmTiling a, GemmTiling b) { return cycles(a) < cycles(b); });
  return tilings;
}

}  // namespace graphdepth::cuda
