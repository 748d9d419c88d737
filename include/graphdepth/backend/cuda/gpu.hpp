#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "graphdepth/backend/cuda/device.hpp"
#include "graphdepth/backend/cuda/downloader.hpp"
#include "graphdepth/backend/cuda/properties.hpp"
#include "graphdepth/backend/cuda/uploader.hpp"
#include "graphdepth/ops/indexing.hpp"
#include "graphdepth/util/caching_allocator.hpp"

namespace graphdepth::cuda {

/// One GPU's stream and memory. All work is ordered in that stream, so a block can be handed out again as soon as
/// the host lets go of it.
class Gpu final : public Memory, public Queue {
 public:
  /// While it lives, this GPU is the thread's current one, and no other thread uses it or its library handles.
  class Lock {
   public:
    explicit Lock(Gpu& gpu) : lock_(gpu.mutex_), current_(gpu.ordinal_) {}

   private:
    std::lock_guard<std::recursive_mutex> lock_;
    CurrentGpu current_;
  };

  Gpu(int ordinal, Properties properties, bool cache_memory)
      : ordinal_(ordinal), properties_(std::move(properties)), cache_memory_(cache_memory) {
    const Lock lock(*this);
    stream_ = make_stream();
    capture_stream_ = make_stream();
    constexpr std::size_t bytes = counter_count * sizeof(unsigned) + sizeof(IndexFault);
    counters_ = allocate_uncached(bytes);
    api.cudaMemsetAsync(counters_.get(), 0, bytes, stream_.get());
    uploader_ = std::make_unique<Uploader>(allocate_uncached(Uploader::ring_bytes));
    downloader_ = std::make_unique<Downloader>();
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

  using Memory::download;
  void download(const void* device, Index bytes, ChunkReader read) override {
    const CurrentGpu current(ordinal_);
    check_indices(stream_to("download"));
    downloader_->download(device, bytes, stream_to("download"), read);
  }

  bool is_host() const override { return false; }

  void synchronize() {
    const CurrentGpu current(ordinal_);
    api.cudaStreamSynchronize(stream_to("wait for the GPU"));
    check_indices(stream_.get());
  }

  /// The stream, for an action that no graph can hold.
  cudaStream_t stream_to(const char* action) {
    const std::lock_guard lock(mutex_);
    require(!is_in_replayable(), "cannot ", action, " inside a replayable function");
    return stream_.get();
  }

  int ordinal() const { return ordinal_; }
  const Properties& properties() const { return properties_; }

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

  // The rest is for the thread that holds the `Lock`.

  cudaStream_t stream() const { return (capturing_ ? capture_stream_ : stream_).get(); }
  void launch(const Launch& launch) override { api.launch(launch, properties_.has_dependent_launch, stream()); }
  unsigned* counters() override { return static_cast<unsigned*>(counters_.get()); }
  IndexFault* index_fault() override {
    takes_indices_ = true;
    return reinterpret_cast<IndexFault*>(counters() + counter_count);
  }
  bool is_capturing() const { return capturing_; }
  bool is_in_replayable() const { return pool_ != nullptr; }

  /// Calls `work`, whose new tensors come from `pool`.
  void run_with(CachingAllocator& pool, const std::function<void()>& work) {
    const ScopeExit restore([&, outer = std::exchange(pool_, &pool)] { pool_ = outer; });
    work();
  }

  struct Capture {
    Graph graph;  ///< Null if the capture was invalidated.
    std::vector<std::shared_ptr<void>> retained;
    std::vector<std::weak_ptr<Storage>> written;
  };

  /// The same, but the launches go into a graph instead of running.
  Capture capture_with(CachingAllocator& pool, const std::function<void()>& work) {
    api.cudaStreamBeginCapture(capture_stream_.get(), cudaStreamCaptureModeThreadLocal);
    capturing_ = true;
    cudaGraph_t captured = nullptr;
    const ScopeExit restore([&] {
      capturing_ = false;
      retained_.clear();
      written_.clear();
      for (const auto& [block, bytes] : std::exchange(postponed_, {})) release(block, bytes);
    });
    const auto end = [&] {
      const cudaError_t status = api.cudaStreamEndCapture.unchecked(stream(), &captured);
      if (status != cudaSuccess) api.cudaGetLastError.unchecked();
      return status;
    };
    try {
      run_with(pool, work);
    } catch (...) {
      end();
      const Graph discarded(captured);
      throw;
    }
    if (const cudaError_t status = end(); status != cudaErrorStreamCaptureInvalidated)
      api.cudaStreamEndCapture.check(status);
    std::erase_if(written_, [](const auto& storage) { return storage.expired(); });
    return {Graph(captured), std::move(retained_), std::move(written_)};
  }

  /// Any thread of the host invalidates a capture by calling `cudaDeviceSynchronize`.
  bool capture_is_invalidated() const {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    if (capturing_) api.cudaStreamIsCapturing.unchecked(stream(), &status);
    return status == cudaStreamCaptureStatusInvalidated;
  }

  /// Keeps `owner` for as long as the graph that is being captured, if any.
  void retain_in_capture(std::shared_ptr<void> owner) {
    if (capturing_) retained_.push_back(std::move(owner));
  }

  /// A graph's launches run no host code, so it must know whose versions to advance.
  void note_write(const View* view) {
    if (capturing_ && view != nullptr && *view) written_.emplace_back(view->storage());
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
    return {block, [this, bytes](void* unwanted) { release(unwanted, bytes); }};
  }

 private:
  void check_indices(cudaStream_t stream) {
    if (!takes_indices_) return;
    IndexFault fault{};
    downloader_->download(index_fault(), sizeof fault, stream,
                          [&](const std::byte* bytes, Index /*size*/) { std::memcpy(&fault, bytes, sizeof fault); });
    if (fault.raised == 0) return;
    api.cudaMemsetAsync(index_fault(), 0, sizeof fault, stream);
    op::refuse_index(fault.index, fault.count);
  }

  std::shared_ptr<void> allocate_uncached(Index bytes) {
    std::shared_ptr<void> block = reserve(bytes);
    if (!block) throw OutOfMemory(text("out of memory: asked for ", bytes, " bytes; try a smaller batch or image"));
    return block;
  }

  /// cudaFree waits for the whole GPU, which would spoil a capture.
  void release(void* block, Index bytes) {
    const Lock lock(*this);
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
  Properties properties_;
  bool cache_memory_;
  std::recursive_mutex mutex_;  ///< Taken before any allocator's.
  CudaMemoryUsage usage_;
  Stream stream_, capture_stream_;  ///< Neither is ever replaced, since a cuDNN handle remembers its latest stream.
  CachingAllocator* pool_ = nullptr;
  bool capturing_ = false;
  std::vector<Block> postponed_;
  std::vector<std::shared_ptr<void>> retained_;
  std::vector<std::weak_ptr<Storage>> written_;
  std::shared_ptr<CachingAllocator> cache_ =
      std::make_shared<CachingAllocator>([this](Index bytes) { return reserve(bytes); });
  std::shared_ptr<void> counters_;           ///< The `IndexFault` follows them.
  std::atomic<bool> takes_indices_ = false;  ///< It stays set, since a graph may replay such a kernel unseen.
  std::unique_ptr<Uploader> uploader_;
  std::unique_ptr<Downloader> downloader_;
};

}  // namespace graphdepth::cuda
