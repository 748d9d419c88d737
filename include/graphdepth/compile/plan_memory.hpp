#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "graphdepth/compile/trace.hpp"
#include "graphdepth/util/free_list.hpp"

namespace graphdepth::detail {

/// An input that the call could write its result over, which touches memory that it has in the cache anyway. cuDNN
/// cannot work in place, so a GPU would pay for a copy.
inline const View* overwritable_input(const TracedCall& call, const Device& device) {
  const auto only_use = [](const View& input, const View& y, const View& second, const View& third) {
    const auto distinct = [&](const View& other) { return !other || other.storage() != input.storage(); };
    return input && covers_storage(input) && covers_storage(y) && input.bytes() == y.bytes() && distinct(second) &&
           distinct(third);
  };
  if (!device.memory().is_host()) return nullptr;
  if (const auto* const map = call.get_if<op::Elementwise>())
    return only_use(map->a, map->y, map->b, map->c) ? &map->a : nullptr;
  const auto* const conv = call.get_if<op::Conv2d>();
  return conv != nullptr && only_use(conv->residual, conv->y, conv->x, conv->weight) ? &conv->residual : nullptr;
}

/// Allocates every intermediate tensor from one arena, reusing memory where live ranges do not overlap.
/// Returns the arena's size in bytes.
[[gnu::noinline]] inline Index plan_memory(const Trace& trace, const Device& device) {
  struct Allocation {
    Storage* storage;
    Index offset, bytes;
    std::size_t last;  ///< The call after which it is free again.
  };
  constexpr std::size_t reused = std::numeric_limits<std::size_t>::max();
  const Trace::LiveRanges ranges = trace.live_ranges();
  FreeList gaps(std::numeric_limits<Index>::max());
  std::vector<Allocation> allocations;
  Index size = 0;
  const auto allocation_of = [&](const View& view) {
    return std::find_if(allocations.begin(), allocations.end(),
                        [&](const Allocation& allocation) { return allocation.storage == view.storage().get(); });
  };

  for (std::size_t i = 0; i < trace.calls.size(); ++i) {
    const op::Operands& operands = trace.calls[i].operands();
    for (const View* output : operands.outputs) {
      if (output == nullptr || !*output || output->storage()->memory || allocation_of(*output) != allocations.end())
        continue;
      Storage* const storage = output->storage().get();
      Allocation allocation{storage, 0, round_up(std::max<Index>(storage->bytes, 1), Memory::alignment),
                            ranges.at(storage).last};
      const View* const input = overwritable_input(trace.calls[i], device);
      if (const auto taken = input != nullptr ? allocation_of(*input) : allocations.end();
          taken != allocations.end() && taken->last == i) {
        allocation.offset = taken->offset;
        taken->last = reused;
      } else {
        allocation.offset = gaps.take(allocation.bytes);
      }
      size = std::max(size, allocation.offset + allocation.bytes);
      allocations.push_back(allocation);
    }
    for (const Allocation& allocation : allocations) {
      if (allocation.last == i) gaps.release(allocation.offset, allocation.bytes);
    }
  }

  const std::shared_ptr<void> arena = device.memory().allocate_long_lived(size);
  for (const Allocation& allocation : allocations)
    allocation.storage->memory = {arena, static_cast<std::byte*>(arena.get()) + allocation.offset};
  return size;
}

}  // namespace graphdepth::detail
