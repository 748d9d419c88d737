#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace graphdepth::detail {

/// Detects accidents, not forgery, at several gigabytes a second. Files store it, so it must never change.
inline std::uint64_t hash_bytes(std::string_view bytes, std::uint64_t hash = 0) {
  const auto mix = [&](const char* start, std::size_t size) {
    std::uint64_t group = 0;
    std::memcpy(&group, start, size);
    hash = std::rotl((hash ^ group) * 0x9e3779b97f4a7c15U, 29);
  };
  std::size_t at = 0;
  for (; at + 8 <= bytes.size(); at += 8) mix(bytes.data() + at, 8);
  if (at < bytes.size()) mix(bytes.data() + at, bytes.size() - at);
  return hash;
}

}  // namespace graphdepth::detail
