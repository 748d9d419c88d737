#pragma once

#include <algorithm>
#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include "graphdepth/core/device.hpp"
#include "graphdepth/util/free_list.hpp"

namespace graphdepth {

/// Cuts blocks from large segments and keeps the segments, so that a loop that repeats its requests stops asking the
/// system for memory. Hold it in a `shared_ptr`: its blocks keep it alive.
class CachingAllocator : public std::enable_shared_from_this<CachingAllocator> {
 public:
  /// Gives aligned memory that frees itself, or null if there is none.
  using Source = std::function<std::shared_ptr<void>(Index bytes)>;

  struct Usage {
    Index in_use = 0, peak_in_use = 0, reserved = 0;  // bytes
    Index segments_made = 0;
  };

  explicit CachingAllocator(Source source, Index min_segment = Index{64} << 20)
      : source_(std::move(source)), min_segment_(min_segment) {}

  std::shared_ptr<void> allocate(Index requested) {
    const Index bytes = round_up(std::max<Index>(requested, 1), Memory::alignment);
    std::unique_lock lock(mutex_);
    Segment& segment = segment_for(bytes);
    const Index offset = segment.gaps.take(bytes);
    segment.in_use += bytes;
    usage_.in_use += bytes;
    usage_.peak_in_use = std::max(usage_.peak_in_use, usage_.in_use);
    lock.unlock();
    return {static_cast<std::byte*>(segment.memory.get()) + offset,
            [self = shared_from_this(), &segment, offset, bytes](void*) { self->release(segment, offset, bytes); }};
  }

  /// Returns the segments that hold nothing to the system.
  void release_unused() {
    const std::lock_guard lock(mutex_);
    drop_empty_segments();
  }

  /// Keeps all other threads out, so that `fork` copies the allocator in a consistent state.
  void lock() { mutex_.lock(); }
  void unlock() { mutex_.unlock(); }

  Usage usage() const {
    const std::lock_guard lock(mutex_);
    return usage_;
  }

 private:
  struct Segment {
    std::shared_ptr<void> memory;
    Index bytes;
    FreeList gaps;
    Index in_use = 0;
  };

  // The first segment that fits, not the tightest: a new segment then never changes where earlier requests go.
  Segment& segment_for(Index bytes) {
    for (Segment& segment : segments_) {
      if (segment.gaps.tightest_gap(bytes)) return segment;
    }
    const Index size = std::max(bytes, min_segment_);
    // Requests that keep growing would otherwise leave a trail of segments that are each a little too small.
    if (usage_.reserved > 2 * std::max(usage_.peak_in_use, size)) drop_empty_segments();
    std::shared_ptr<void> memory = source_(size);
    if (!memory) {
      drop_empty_segments();
      memory = source_(size);
    }
    if (!memory) {
      throw OutOfMemory(text("out of memory: asked for ", bytes, " bytes with ", usage_.in_use,
                             " in use; try a smaller batch or image"));
    }
    usage_.reserved += size;
    ++usage_.segments_made;
    return segments_.emplace_back(Segment{std::move(memory), size, FreeList(size)});
  }

  void release(Segment& segment, Index offset, Index bytes) {
    const std::lock_guard lock(mutex_);
    segment.gaps.release(offset, bytes);
    segment.in_use -= bytes;
    usage_.in_use -= bytes;
  }

  void drop_empty_segments() {
    segments_.remove_if([this](const Segment& segment) {
      if (segment.in_use == 0) usage_.reserved -= segment.bytes;
      return segment.in_use == 0;
    });
  }

  Source source_;
  Index min_segment_;
  mutable std::mutex mutex_;
  std::list<Segment> segments_;
  Usage usage_;
};

}  // namespace graphdepth
