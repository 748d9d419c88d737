#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "graphdepth/core/config.hpp"

namespace graphdepth {

/// The unused parts of a range of bytes. Taking picks the tightest gap, and giving back joins neighbours.
class FreeList {
 public:
  explicit FreeList(Index bytes) : gaps_{{0, bytes}} {}

  /// The size of the gap that `take(bytes)` would use.
  std::optional<Index> tightest_gap(Index bytes) const {
    std::optional<Index> tightest;
    for (const Gap& gap : gaps_) {
      if (gap.bytes >= bytes && (!tightest || gap.bytes < *tightest)) tightest = gap.bytes;
    }
    return tightest;
  }

  /// The offset of `bytes` > 0 that are now in use. There must be a gap for them.
  Index take(Index bytes) {
    const std::optional<Index> tightest = tightest_gap(bytes);
    auto gap = gaps_.begin();
    while (gap->bytes != tightest) ++gap;
    const Index offset = gap->offset;
    *gap = {offset + bytes, gap->bytes - bytes};
    if (gap->bytes == 0) gaps_.erase(gap);
    return offset;
  }

  void release(Index offset, Index bytes) {
    auto next = gaps_.begin();
    while (next != gaps_.end() && next->offset < offset) ++next;
    if (next != gaps_.end() && next->offset == offset + bytes) {
      bytes += next->bytes;
      next = gaps_.erase(next);
    }
    if (next != gaps_.begin() && (next - 1)->offset + (next - 1)->bytes == offset) {
      (next - 1)->bytes += bytes;
    } else {
      gaps_.insert(next, {offset, bytes});
    }
  }

 private:
  struct Gap {
    Index offset, bytes;
  };
  std::vector<Gap> gaps_;  // in order of offset
};

}  // namespace graphdepth
