#pragma once

#include <algorithm>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "graphdepth/backend/cuda/device.hpp"
#include "graphdepth/backend/cuda/uploader.hpp"
#include "graphdepth/core/caching_allocator.hpp"

namespace graphdepth::cuda {

/// One GPU's stream and memory. All work takes its turn in that stream, so a block can be handed out again as soon as
/// the host lets go of it.
class Gpu final : public Memory, public Queue {
 public:
  /// While it lives, this GPU is the thread's current one, and no other thread uses it or its library handles.
  class Turn {
   public:
    explicit Turn(Gpu& gpu) : lock_(gpu.mutex_), current_(gpu.ordinal_) {}

   private:
    std::lock_guard<std::recursive_mutex> lock_;
    CurrentGpu current_;
  };

  Gpu(int ordinal, bool cache_memory) : ordinal_(ordinal), cache_memory_(cache_memory) {
    const Turn turn(*this);
    stream_ = make_stream();
    capture_stream_ = make_stream();
    counters_ = allocate_uncached(counter_count * sizeof(unsigned));
    api.cudaMemsetAsync(counters_.get(), 0, counter_count * sizeof(unsigned), stream_.get());
    uploader_.emplace(allocate_uncached(Uploader::ring_bytes));
  }

  std::shared_ptr<void> allocate(Index bytes) override {
    const std::lock_guard lock(mutex_);
    if (pool_ != nullptr) return pool_->allocate(bytes);
    return cache_memory_ ? cache_->allocate(bytes) : allocate_uncached(std::max<Index>(bytes, 1));
  }

  void upload(void* device, const void* host, Index bytes) override {
    const CurrentGpu current(ordinal_);
    uploader_->upload(device, host, bytes, stream_to("upload"));
  }

  void download(void* host, const void* device, Index bytes) override {
    const CurrentGpu current(ordinal_);
    if (bytes > 0) api.cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, stream_to("download"));
    synchronize();
  }

  bool is_host() const override { return false; }

  void synchronize() {
    const CurrentGpu current(ordinal_);
    api.cudaStreamSynchronize(stream_to("wait for the GPU"));
  }

  /// The stream, for an action that no graph can hold.
  cudaStream_t stream_to(const char* action) {
    const std::lock_guard lock(mutex_);
    require(!is_in_replayable(), "cannot ", action, " inside a replayable function");
    return stream_.get();
  }

  int ordinal() const { return ordinal_; }

  void release_unused() {
    const std::lock_guard lock(mutex_);
    cache_->release_unused();
  }

  CudaMemoryUsage usage() {
    const std::lock_guard lock(mutex_);
    return usage_;
  }

  void restart_peak() {
    const std::lock_guard lock(mutex_);
    usage_.peak_reserved = usage_.reserved;
  }

  // The rest is for the thread whose turn it is.

  cudaStream_t stream() const { return (capturing_ ? capture_stream_ : stream_).get(); }
  void launch(const Launch& launch) override { api.launch(launch, stream()); }
  unsigned* counters() override { return static_cast<unsigned*>(counters_.get()); }
  bool is_in_replayable() const { return pool_ != nullptr; }

  /// Calls `work`, whose new tensors come from `pool`.
  void run_with(CachingAllocator& pool, const std::function<void()>& work) {
    pool_ = &pool;
    const AtExit restore([&] { pool_ = nullptr; });
    work();
  }

  /// The same, but the launches go into a graph instead of running.
  Recording record_with(CachingAllocator& pool, const std::function<void()>& work) {
    api.cudaStreamBeginCapture(capture_stream_.get(), cudaStreamCaptureModeThreadLocal);
    capturing_ = true;
    cudaGraph_t captured = nullptr;
    const AtExit restore([&] {
      capturing_ = false;
      for (const auto& [block, bytes] : std::exchange(postponed_, {})) give_back(block, bytes);
    });
    try {
      run_with(pool, work);
    } catch (...) {
      if (api.cudaStreamEndCapture.unchecked(stream(), &captured) != cudaSuccess) api.cudaGetLastError.unchecked();
      const Recording discarded(captured);
      throw;
    }
    api.cudaStreamEndCapture(stream(), &captured);
    return Recording(captured);
  }

  /// Memory straight from the driver, or null if there is none.
  std::shared_ptr<void> reserve(Index bytes) {
    const CurrentGpu current(ordinal_);
    const RelaxedCapture relaxed;
    void* block = nullptr;
    const cudaError_t status = api.cudaMalloc.unchecked(&block, bytes);
    if (status == cudaErrorMemoryAllocation) {
      api.cudaGetLastError.unchecked();
      return nullptr;
    }
    api.cudaMalloc.check(status);
    usage_.reserved += bytes;
    usage_.peak_reserved = std::max(usage_.peak_reserved, usage_.reserved);
    return {block, [this, bytes](void* unwanted) { give_back(unwanted, bytes); }};
  }

 private:
  std::shared_ptr<void> allocate_uncached(Index bytes) {
    std::shared_ptr<void> block = reserve(bytes);
    if (!block) throw OutOfMemory(text("out of memory: asked for ", bytes, " bytes; try a smaller batch or image"));
    return block;
  }

  /// cudaFree waits for the whole GPU, which would spoil a capture.
  void give_back(void* block, Index bytes) {
    const Turn turn(*this);
    if (capturing_) return postponed_.push_back({block, bytes});
    api.cudaStreamSynchronize.unchecked(stream_.get());
    api.cudaFree.unchecked(block);
    usage_.reserved -= bytes;
  }

  struct Block {
    void* address;
    Index bytes;
  };

  int ordinal_;
  bool cache_memory_;
  std::recursive_mutex mutex_;  ///< Taken before any allocator's.
  CudaMemoryUsage usage_;
  Stream stream_, capture_stream_;  ///< Both last, since a cuDNN handle remembers its latest stream.
  CachingAllocator* pool_ = nullptr;
  bool capturing_ = false;
  std::vector<Block> postponed_;
  std::shared_ptr<CachingAllocator> cache_ =
      std::make_shared<CachingAllocator>([this](Index bytes) { return reserve(bytes); });
  std::shared_ptr<void> counters_;
  std::optional<Uploader> uploader_;
};

}  // namespace graphdepth::cuda
