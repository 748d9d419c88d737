#pragma once

#include <algorithm>

#include "graphdepth/backend/cpu/parallel.hpp"

namespace graphdepth::cpu {

/// How a Winograd convolution is cut into tasks. Each keeps the sums of one chunk of tiles and one group of columns in
/// the cache while the input channels go by.
struct WinogradSplit {
  Index chunks, groups;

  /// Chunks are made of whole register tiles, which are `tile_rows` by `panel`.
  [[gnu::noinline]] WinogradSplit(Index tiles, Index columns, Index tile_rows, Index panel) {
    const Index max_sums = has_fast_shared_cache() ? 24576 : 6144;
    const Index max_tiles = has_fast_shared_cache() ? 144 : 72;
    const Index widest = has_fast_shared_cache() ? 256 : 192;
    const Index panels = ceil_div(columns, panel);
    groups = std::min(panels, ceil_div(columns, std::max(widest, max_sums / tiles)));
    const Index width = std::min(columns, ceil_div(panels, groups) * panel);
    chunks = std::min(ceil_div(tiles, std::min(max_tiles, max_sums / width)), ceil_div(tiles, tile_rows));

    // A few tasks must divide evenly among the threads. Each further group repeats the inputs' transform, each chunk
    // the filters'.
    const Index threads = thread_pool().threads();
    while (groups * chunks % threads != 0 && groups * chunks < 4 * threads) {
      const bool tall = tiles / chunks >= 2 * tile_rows;
      const bool wide = columns / groups > 2 * tiles / chunks;
      if (groups == panels && !tall) break;
      ++(groups < panels && (wide || !tall) ? groups : chunks);
    }
  }
};

}  // namespace graphdepth::cpu
