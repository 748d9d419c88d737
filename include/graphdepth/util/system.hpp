#pragma once

// The POSIX calls for memory, files and terminals.

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <memory>

#include "graphdepth/core/config.hpp"

namespace graphdepth::system {

inline constexpr Index large_page = Index{2} << 20;

/// Asks for large pages within memory that has not been touched yet, which spares most page faults and address
/// translation misses. The ends are left out, since each would take a whole large page. Returns `start`.
[[gnu::noinline]] inline void* prefer_large_pages(void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(start) % large_page;
  if (start != nullptr && bytes >= skipped + large_page)
    madvise(static_cast<char*>(start) + skipped, (bytes - skipped) / large_page * large_page, MADV_HUGEPAGE);
#endif
  return start;
}

/// Page-aligned memory, or null.
inline std::shared_ptr<void> allocate_pages(Index bytes) {
  const auto size = static_cast<std::size_t>(round_up(bytes, large_page));
  // Mapped, since malloc may keep what it is given back. The spare page lets the start be aligned.
  void* const mapped = mmap(nullptr, size + large_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  void* const pages = static_cast<char*>(mapped) + (-reinterpret_cast<std::uintptr_t>(mapped) & (large_page - 1));
  return {prefer_large_pages(pages, bytes), [mapped, size](void*) { munmap(mapped, size + large_page); }};
}

/// The first `bytes` of an open file as read-only memory, which outlives the file. Null, with errno set, on failure.
inline std::shared_ptr<const void> map_file(std::FILE* file, std::size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, fileno(file), 0);
  if (pages == MAP_FAILED) return nullptr;
  return {pages, [bytes](void* start) { munmap(start, bytes); }};
}

/// Takes the whole pages within part of a `map_file` out of this process's memory. They come back if they are read.
inline void drop_mapped_pages(const void* start, std::size_t bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(start) % page;
  if (bytes < skipped + page) return;
  madvise(static_cast<char*>(const_cast<void*>(start)) + skipped, (bytes - skipped) / page * page, MADV_DONTNEED);
}

/// Waits until what was written is on the disk. False, with errno set, on failure.
inline bool flush_to_disk(std::FILE* file) { return std::fflush(file) == 0 && fsync(fileno(file)) == 0; }

/// Makes a rename inside `folder` survive a power cut, where the file system can.
inline void flush_folder(const char* folder) {
  const int descriptor = open(folder, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

/// Claims an open file until it is closed or the process ends. False only if somebody else has claimed it.
inline bool try_lock(std::FILE* file) { return flock(fileno(file), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

inline bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

}  // namespace graphdepth::system
