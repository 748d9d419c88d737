#pragma once

#include <algorithm>
#include <array>
#include <mutex>

#include "graphdepth/backend/cuda/handles.hpp"
#include "graphdepth/core/device.hpp"

namespace graphdepth::cuda {

/// Downloads through a ring of pinned slots, so that the host reads one chunk while the next ones cross the bus.
class Downloader {
 public:
  static constexpr Index slot_bytes = Index{4} << 20, slot_count = 3, ring_bytes = slot_bytes * slot_count;

  /// The pinned ring is never freed, as a GPU's objects last as long as the process.
  Downloader() {
    api.cudaHostAlloc(&ring_, ring_bytes, cudaHostAllocDefault);
    for (Event& event : filled_) event = make_event();
  }

  void download(const void* device, Index bytes, cudaStream_t stream, Memory::ChunkReader read) {
    const std::lock_guard lock(mutex_);
    const Index chunks = ceil_div(bytes, slot_bytes);
    const auto slot = [&](Index chunk) { return static_cast<std::byte*>(ring_) + chunk % slot_count * slot_bytes; };
    const auto length = [&](Index chunk) { return std::min(slot_bytes, bytes - chunk * slot_bytes); };
    for (Index chunk = 0, started = 0; chunk < chunks; ++chunk) {
      for (; started < std::min(chunk + slot_count, chunks); ++started) {
        api.cudaMemcpyAsync(slot(started), static_cast<const std::byte*>(device) + started * slot_bytes,
                            length(started), cudaMemcpyDeviceToHost, stream);
        api.cudaEventRecord(filled_[started % slot_count].get(), stream);
      }
      api.cudaEventSynchronize(filled_[chunk % slot_count].get());
      read(slot(chunk), length(chunk));
    }
  }

 private:
  std::mutex mutex_;
  std::array<Event, slot_count> filled_;
  void* ring_ = nullptr;
};

}  // namespace graphdepth::cuda
