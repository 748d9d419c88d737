#pragma once

#include <cstddef>

#include "graphdepth/core/config.hpp"

namespace graphdepth::cuda {

/// One run of a kernel. Every kernel takes a single argument, its body.
struct Launch {
  const void* kernel;
  const void* body;
  std::size_t body_bytes;
  unsigned blocks_across, blocks_down, threads, shared_bytes;
};

/// An index that a kernel found out of range. A kernel cannot throw, so the host does when it next waits.
struct IndexFault {
  Index index, count, raised;
};

/// All that the unit which nvcc compiles knows of a GPU.
class Queue {
 public:
  static constexpr int counter_count = 512;

  virtual ~Queue() = default;

  virtual void launch(const Launch& launch) = 0;
  /// Device memory that every kernel finds zero and leaves zero.
  virtual unsigned* counters() = 0;
  /// In device memory.
  virtual IndexFault* index_fault() = 0;
};

}  // namespace graphdepth::cuda
