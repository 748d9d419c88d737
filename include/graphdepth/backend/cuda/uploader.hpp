#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <utility>

#include "graphdepth/backend/cuda/handles.hpp"
#include "graphdepth/core/config.hpp"

namespace graphdepth::cuda {

/// Uploads that cross the bus while earlier kernels still run. Each piece goes through a ring of pinned slots, on a
/// stream of its own, to a ring on the device; only the quick copy from there is ordered among the kernels.
class Uploader {
 public:
  static constexpr Index slot_bytes = Index{4} << 20, slot_count = 16, ring_bytes = slot_bytes * slot_count;

  /// The pinned ring is never freed, as a GPU's objects last as long as the process.
  explicit Uploader(std::shared_ptr<void> device_ring) : device_ring_(std::move(device_ring)) {
    api.cudaHostAlloc(&pinned_ring_, ring_bytes, cudaHostAllocDefault);
    for (Event& event : emptied_) event = make_event();
  }

  void upload(void* device, const void* host, Index bytes, cudaStream_t compute_stream) {
    const std::lock_guard lock(mutex_);
    for (Index done = 0; done < bytes; done += slot_bytes, slot_ = (slot_ + 1) % slot_count) {
      const Index length = std::min(slot_bytes, bytes - done);
      void* pinned = static_cast<std::byte*>(pinned_ring_) + slot_ * slot_bytes;
      void* landed = static_cast<std::byte*>(device_ring_.get()) + slot_ * slot_bytes;
      api.cudaEventSynchronize(emptied_[slot_].get());
      std::memcpy(pinned, static_cast<const std::byte*>(host) + done, length);
      api.cudaMemcpyAsync(landed, pinned, length, cudaMemcpyHostToDevice, stream_.get());
      order(stream_.get(), compute_stream, arrived_);
      api.cudaMemcpyAsync(static_cast<std::byte*>(device) + done, landed, length, cudaMemcpyDeviceToDevice,
                          compute_stream);
      api.cudaEventRecord(emptied_[slot_].get(), compute_stream);
    }
  }

 private:
  std::mutex mutex_;
  Stream stream_ = make_stream();
  Event arrived_ = make_event();
  std::array<Event, slot_count> emptied_;
  void* pinned_ring_ = nullptr;
  std::shared_ptr<void> device_ring_;
  Index slot_ = 0;
};

}  // namespace graphdepth::cuda
