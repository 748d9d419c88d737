#pragma once

// Conversions of decoded samples to 8-bit RGB, in place.

#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graphdepth/core/config.hpp"
#include "graphdepth/core/error.hpp"

namespace graphdepth::detail {

/// Packs RGBA into RGB in the same buffer, four pixels at a time.
inline void drop_alpha(std::uint8_t* samples, Index pixels) {
  const auto pack_pair = [&](Index first) {
    std::uint64_t pair = 0;
    std::memcpy(&pair, samples + 4 * first, 8);
    pair = (pair & 0xffffff) | (pair >> 8 & 0xffffff000000);
    std::memcpy(samples + 3 * first, &pair, 8);
  };
  Index pixel = 0;
  for (; pixel + 4 <= pixels; pixel += 4) {
    pack_pair(pixel);
    pack_pair(pixel + 2);
  }
  for (; pixel < pixels; ++pixel) std::memmove(samples + 3 * pixel, samples + 4 * pixel, 3);
}

/// How many bits of 16 an image uses. Machine-vision cameras store 10 or 12 unscaled, which would read as black.
inline int bits_in_use(std::span<const std::uint16_t> samples, int declared) {
  unsigned all = 0;
  unsigned low_bytes = 0;
  unsigned unlike_bytes = 0;
  for (const unsigned sample : samples) {
    all |= sample;
    low_bytes |= sample & 0xff;
    unlike_bytes |= (sample ^ sample >> 8) & 0xff;
  }
  // A dark image that was widened from 8 bits, times 256 or 257, is just dark.
  if (low_bytes == 0 || unlike_bytes == 0) return 16;
  if (declared >= 8 && declared <= 16 && all >> declared == 0) return declared;
  return all < 1 << 8 ? 8 : all < 1 << 10 ? 10 : all < 1 << 12 ? 12 : 16;
}

/// Leaves a byte for each sample at the start of the same buffer. `declared` is the file's count of bits, or zero.
inline void narrow_to_bytes(std::span<std::uint16_t> samples, int declared, std::vector<std::string>& warnings) {
  const int bits = bits_in_use(samples, declared);
  if (bits < 16)
    warnings.push_back(text("its 16-bit samples are all below ", 1 << bits, ", so they are read as ", bits, "-bit"));
  auto* bytes = reinterpret_cast<std::uint8_t*>(samples.data());
  for (const std::uint16_t sample : samples) *bytes++ = static_cast<std::uint8_t>(sample >> (bits - 8));
}

/// Makes an array that nothing has written yet, for a decoder to fill.
template <class Sample>
std::shared_ptr<Sample> allocate_samples(Index count) {
  return {new Sample[count], std::default_delete<Sample[]>()};
}

}  // namespace graphdepth::detail
