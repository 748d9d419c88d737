#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <string>

#include "graphdepth/core/config.hpp"
#include "graphdepth/core/error.hpp"
#include "graphdepth/core/function_ref.hpp"

namespace graphdepth {

class Backend;
class TrainingBackend;

/// One device's memory. Transfers are stream-ordered with the device's operations.
class Memory {
 public:
  static constexpr Index alignment = 256;

  virtual ~Memory() = default;

  /// Aligned and uninitialised. Throws OutOfMemory.
  virtual std::shared_ptr<void> allocate(Index bytes) = 0;
  /// For a large, long-lived block, which would leave a hole in a cache.
  virtual std::shared_ptr<void> allocate_long_lived(Index bytes) { return allocate(bytes); }
  /// The caller may reuse `host` as soon as this returns.
  virtual void upload(void* device, const void* host, Index bytes) = 0;
  using ChunkReader = FunctionRef<void(const std::byte*, Index)>;
  /// Waits for the operations before it, and lends `read` the bytes in order, in chunks that split no element.
  virtual void download(const void* device, Index bytes, ChunkReader read) = 0;
  void download(void* host, const void* device, Index bytes) {
    auto* next = static_cast<std::byte*>(host);
    download(device, bytes, [&](const std::byte* chunk, Index length) {
      std::memcpy(next, chunk, static_cast<std::size_t>(length));
      next += length;
    });
  }
  /// Whether the host may read and write this memory through its pointers.
  virtual bool is_host() const = 0;
};

/// Where tensors live and compute: a cheap handle to objects that last as long as the process.
class Device {
 public:
  /// Without `training` a program links no backward kernels.
  Device(const char* name, Memory& memory, Backend& backend, TrainingBackend* training = nullptr)
      : name_(name), memory_(&memory), backend_(&backend), training_(training) {}

  /// For people, such as "cpu (AVX2)".
  const char* name() const { return name_; }
  Memory& memory() const { return *memory_; }
  Backend& backend() const { return *backend_; }
  bool can_train() const { return training_ != nullptr; }
  TrainingBackend& training() const {
    require(can_train(), "this ", name_, " device only predicts; training needs cpu_device()");
    return *training_;
  }

  /// Devices that share their memory can work on each other's tensors.
  bool operator==(const Device& other) const { return memory_ == other.memory_; }
  friend std::string to_string(const Device& device) { return device.name_; }

 private:
  const char* name_;
  Memory* memory_;
  Backend* backend_;
  TrainingBackend* training_;
};

}  // namespace graphdepth
