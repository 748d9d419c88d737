#pragma once

// Every call to the operating system is in this file.

#include <sys/mman.h>

#include <cstdlib>
#include <memory>

#include "graphdepth/core/config.hpp"

namespace graphdepth::system {

/// Page-aligned memory, or null. Large pages spare the kernels most of their address translation misses.
inline std::shared_ptr<void> allocate_pages(Index bytes) {
  constexpr Index large_page = Index{2} << 20;
  const auto size = static_cast<std::size_t>(round_up(bytes, large_page));
  void* pages = std::aligned_alloc(large_page, size);
  if (pages == nullptr) return nullptr;
#ifdef MADV_HUGEPAGE
  madvise(pages, size, MADV_HUGEPAGE);
#endif
  return {pages, std::free};
}

}  // namespace graphdepth::system
