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
  const auto alone = [](const View& input, const View& y, const View& second, const View& third) {
    const auto apart = [&](const View& other) { return !other || other.storage() != input.storage(); };
    return input && covers_storage(input) && covers_storage(y) && input.bytes() == y.bytes() && apart(second) &&
           apart(third);
  };
  if (!device.memory().is_host()) return nullptr;
  if (const auto* const map = std::get_if<op::Elementwise>(&call))
    return alone(map->a, map->y, map->b, map->c) ? &map->a : nullptr;
  const auto* const conv = std::get_if<op::Conv2d>(&call);
  return conv != nullptr && alone(conv->residual, conv->y, conv->x, conv->weight) ? &conv->residual : nullptr;
}

/// Gives every intermediate tensor a place in one block of memory, which those whose lives do not overlap share.
/// Returns the block's size in bytes.
[[gnu::noinline]] inline Index plan_memory(const Trace& trace, const Device& device) {
  struct Place {
    Storage* storage;
    Index offset, bytes;
    std::size_t last;  ///< The call after which it is free again.
  };
  constexpr std::size_t handed_on = std::numeric_limits<std::size_t>::max();
  const Trace::LiveRanges ranges = trace.live_ranges();
  FreeList gaps(std::numeric_limits<Index>::max());
  std::vector<Place> places;
  Index size = 0;
  const auto place_of = [&](const View& view) {
    return std::find_if(places.begin(), places.end(),
                        [&](const Place& place) { return place.storage == view.storage().get(); });
  };

  for (std::size_t i = 0; i < trace.calls.size(); ++i) {
    const op::Operands operands = operands_of(trace.calls[i]);
    for (const View* output : operands.outputs) {
      if (output == nullptr || !*output || output->storage()->memory || place_of(*output) != places.end()) continue;
      Storage* const storage = output->storage().get();
      Place place{storage, 0, round_up(std::max<Index>(storage->bytes, 1), Memory::alignment), ranges.at(storage).last};
      const View* const input = overwritable_input(trace.calls[i], device);
      if (const auto taken = input != nullptr ? place_of(*input) : places.end();
          taken != places.end() && taken->last == i) {
        place.offset = taken->offset;
        taken->last = handed_on;
      } else {
        place.offset = gaps.take(place.bytes);
      }
      size = std::max(size, place.offset + place.bytes);
      places.push_back(place);
    }
    for (const Place& place : places) {
      if (place.last == i) gaps.release(place.offset, place.bytes);
    }
  }

  const std::shared_ptr<void> arena = device.memory().allocate_long_lived(size);
  for (const Place& place : places)
    place.storage->memory = {arena, static_cast<std::byte*>(arena.get()) + place.offset};
  return size;
}

}  // namespace graphdepth::detail
