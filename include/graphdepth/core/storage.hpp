#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include "graphdepth/core/device.hpp"

namespace graphdepth {

/// A process-wide clock that orders the making of storage, changes to it and the recording of gradients.
inline std::uint64_t next_version() {
  static std::atomic<std::uint64_t> clock{0};
  return clock.fetch_add(1, std::memory_order_relaxed) + 1;
}

/// A block of device memory, shared by the views of it.
struct Storage {
  Device device;
  Index bytes;
  std::shared_ptr<void> memory;  ///< Null until it is needed; a traced program allocates it from its arena.
  std::uint64_t created_version = next_version();
  std::uint64_t version = 0;     ///< The last write in place, so that a gradient never reads values that changed.
  bool is_symbolic = false;      ///< Whether it stands for values that a traced program has yet to compute.
  std::function<void()> load{};  ///< Writes the values of a deferred weight, once it has memory.

  [[gnu::noinline]] void allocate() {
    if (memory) return;
    memory = device.memory().allocate(bytes);
    if (load) std::exchange(load, {})();
  }
};

}  // namespace graphdepth
