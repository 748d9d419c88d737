#pragma once

#include <algorithm>

#include "graphdepth/backend/cpu/thread_pool.hpp"
#include "graphdepth/ops/interpolation.hpp"

namespace graphdepth::cpu {

using kernels::Span;

/// Never destroyed, so that a host may still compute while it shuts down.
inline ThreadPool& thread_pool() {
  static auto* const pool = new ThreadPool;
  return *pool;
}

/// Part `part` of `count` items cut into `parts` near-equal runs, each starting at a multiple of `step`.
inline Span part_of(Index count, Index parts, Index part, Index step = 1) {
  const Index steps = ceil_div(count, step);
  return {steps * part / parts * step, std::min(count, steps * (part + 1) / parts * step)};
}

/// Into how many parts to cut `count` items that each touch `cost` elements. Small jobs are not worth waking a thread,
/// and large ones get a few parts a thread so that a slow core can be helped out.
inline Index parts_for(Index count, Index cost) {
  constexpr Index min_elements = 1 << 14;
  const Index threads = thread_pool().threads();
  return std::max<Index>(1, std::min({count, count * cost / min_elements, threads > 1 ? 4 * threads : 1}));
}

/// Calls `body(begin, end)` on runs that together cover `count` items.
[[gnu::noinline]] inline void parallel_for(Index count, Index cost, FunctionRef<void(Index, Index)> body,
                                           Index step = 1) {
  const Index parts = parts_for(ceil_div(count, step), cost * step);
  thread_pool().run(parts, [&](Index part) {
    const auto [begin, end] = part_of(count, parts, part, step);
    body(begin, end);
  });
}

}  // namespace graphdepth::cpu
