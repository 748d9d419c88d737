#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "graphdepth/compile/trace.hpp"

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

/// A part of the arena, for one tensor and those that overwrite it in place.
struct ArenaBlock {
  Index bytes;
  std::size_t first, last;  ///< The calls that it is in use for.
  Index offset = -1;
};

/// Places the largest blocks first, each as low as it fits (Pisarchyk and Lee, 2020). Returns the arena's size.
inline Index place_greedily_by_size(std::vector<ArenaBlock>& blocks) {
  std::vector<const ArenaBlock*> placed;  // in order of offset
  Index size = 0;
  while (placed.size() < blocks.size()) {
    ArenaBlock& block =
        *std::ranges::max_element(blocks, {}, [](const ArenaBlock& each) { return each.offset < 0 ? each.bytes : 0; });
    block.offset = 0;
    for (const ArenaBlock* other : placed) {
      if (other->first <= block.last && block.first <= other->last && other->offset < block.offset + block.bytes)
        block.offset = std::max(block.offset, other->offset + other->bytes);
    }
    placed.insert(std::ranges::upper_bound(placed, block.offset, {}, &ArenaBlock::offset), &block);
    size = std::max(size, block.offset + block.bytes);
  }
  return size;
}

/// Allocates every intermediate tensor from one arena, reusing memory where live ranges do not overlap.
/// Returns the arena's size in bytes.
[[gnu::cold, gnu::noinline]] inline Index plan_memory(const Trace& trace, const Device& device) {
  const Trace::LiveRanges ranges = trace.live_ranges();
  std::vector<ArenaBlock> blocks;
  std::map<Storage*, std::size_t> block_of;
  for (std::size_t i = 0; i < trace.calls.size(); ++i) {
    for (const View* output : trace.calls[i].operands().outputs) {
      if (output == nullptr || !*output) continue;
      Storage* const storage = output->storage().get();
      if (storage->memory || block_of.contains(storage)) continue;
      const View* const input = overwritable_input(trace.calls[i], device);
      const auto taken = input != nullptr ? block_of.find(input->storage().get()) : block_of.end();
      const bool in_place = taken != block_of.end() && blocks[taken->second].last == i;
      if (!in_place) blocks.push_back({round_up(std::max<Index>(storage->bytes, 1), Memory::alignment), i, i});
      blocks[block_of[storage] = in_place ? taken->second : blocks.size() - 1].last = ranges.at(storage).last;
    }
  }

  const Index size = place_greedily_by_size(blocks);
  const std::shared_ptr<void> arena = device.memory().allocate_long_lived(size);
  for (const auto& [storage, block] : block_of)
    storage->memory = {arena, static_cast<std::byte*>(arena.get()) + blocks[block].offset};
  return size;
}

}  // namespace graphdepth::detail
