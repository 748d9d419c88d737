#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "graphdepth/tensor/launch.hpp"

namespace graphdepth::detail {

/// A forward pass as a flat list of back-end calls. Whatever did not depend on the input has been computed already.
struct Trace {
  std::vector<op::Copy> resets;  ///< They run first, and restore the constants that the calls overwrite.
  std::vector<TracedCall> calls;
  std::vector<View> results;

  /// Which calls use one storage. A result counts as read after the last call.
  struct LiveRange {
    std::size_t first = 0, last = 0, last_write = 0;
    int reads = 0, writes = 0;

    /// Whether one call makes the values and one other reads them, so that the two may be fused.
    bool is_single_use() const { return reads == 1 && writes == 1 && last_write < last; }
  };
  using LiveRanges = std::map<Storage*, LiveRange>;

  /// Calls `visit(view, position, is_written)` for each operand and result.
  [[gnu::noinline]] void for_each_use(FunctionRef<void(const View&, std::size_t, bool)> visit) const {
    const auto use = [&](const View* view, std::size_t position, bool is_written) {
      if (view != nullptr && *view) visit(*view, position, is_written);
    };
    for (std::size_t i = 0; i < calls.size(); ++i) {
      const op::Operands& operands = calls[i].operands();
      for (const View* input : operands.inputs) use(input, i, false);
      for (const View* output : operands.outputs) use(output, i, true);
    }
    for (const View& result : results) use(&result, calls.size(), false);
  }

  [[gnu::noinline]] LiveRanges live_ranges() const {
    LiveRanges ranges;
    for_each_use([&](const View& view, std::size_t position, bool is_written) {
      LiveRange& range = ranges.try_emplace(view.storage().get(), LiveRange{position}).first->second;
      range.last = position;
      ++(is_written ? range.writes : range.reads);
      if (is_written) range.last_write = position;
    });
    return ranges;
  }
};

/// Whether a view is all of its storage, in order.
[[gnu::noinline]] inline bool covers_storage(const View& view) {
  return view.is_contiguous() && view.bytes() == view.storage()->bytes;
}

}  // namespace graphdepth::detail
