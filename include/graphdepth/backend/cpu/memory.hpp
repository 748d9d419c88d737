#pragma once

#include <pthread.h>

#include <cstdlib>
#include <cstring>
#include <memory>

#include "graphdepth/util/caching_allocator.hpp"
#include "graphdepth/util/system.hpp"

#if defined(__SANITIZE_ADDRESS__)
#define GRAPHDEPTH_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define GRAPHDEPTH_ADDRESS_SANITIZER
#endif
#endif
#ifdef GRAPHDEPTH_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace graphdepth::cpu {

class HostMemory final : public Memory {
 public:
  /// Never destroyed, so that tensors may outlive `main`.
  static HostMemory& instance() {
    static auto* const memory = new HostMemory;
    return *memory;
  }

  CachingAllocator& allocator() { return *allocator_; }

  std::shared_ptr<void> allocate(Index bytes) override {
#ifdef GRAPHDEPTH_ADDRESS_SANITIZER
    // The sanitizer sees a segment as one block, so it is told where each tensor in it ends.
    const auto block = allocator_->allocate(bytes + alignment);
    ASAN_POISON_MEMORY_REGION(block.get(), bytes + alignment);
    ASAN_UNPOISON_MEMORY_REGION(block.get(), bytes);
    return {block.get(), [block, bytes](void* start) { ASAN_POISON_MEMORY_REGION(start, bytes); }};
#else
    return allocator_->allocate(bytes);
#endif
  }
  std::shared_ptr<void> allocate_long_lived(Index bytes) override {
    const std::shared_ptr<void> pages = system::allocate_pages(bytes);
    return pages ? pages : allocate(bytes);
  }
  void upload(void* device, const void* host, Index bytes) override { download(device, host, bytes); }
  using Memory::download;
  void download(const void* device, Index bytes, ChunkReader read) override {
    if (bytes > 0) read(static_cast<const std::byte*>(device), bytes);
  }
  bool is_host() const override { return true; }

 private:
  HostMemory() {
    const auto unlock = [] { instance().allocator().unlock(); };
    pthread_atfork([] { instance().allocator().lock(); }, unlock, unlock);
  }

  std::shared_ptr<CachingAllocator> allocator_ = std::make_shared<CachingAllocator>(system::allocate_pages);
};

/// Uninitialised working memory for the length of a call.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  [[gnu::noinline]] explicit Buffer(Index size) : memory_(HostMemory::instance().allocate(size * Index{sizeof(T)})) {}
  Buffer(Buffer&&) noexcept = default;
  [[gnu::noinline]] Buffer& operator=(Buffer&&) noexcept = default;
  [[gnu::noinline]] ~Buffer() = default;

  [[gnu::noinline]] static Buffer zeros(Index size) {
    Buffer buffer(size);
    std::memset(static_cast<void*>(buffer.data()), 0, static_cast<std::size_t>(size) * sizeof(T));
    return buffer;
  }

  T* data() const { return static_cast<T*>(memory_.get()); }
  T& operator[](Index i) const { return data()[i]; }

 private:
  std::shared_ptr<void> memory_;
};

/// Working memory for one task. Each thread keeps its own, which therefore stays in that core's cache.
template <class T>
[[gnu::noinline]] T* task_scratch(Index size) {
  thread_local Buffer<T> buffer;
  thread_local Index capacity = 0;
  if (size > capacity) {
    capacity = 0;
    buffer = {};  // first, so that its place can be part of the new one's
    buffer = Buffer<T>(size);
    capacity = size;
  }
  return buffer.data();
}

}  // namespace graphdepth::cpu
