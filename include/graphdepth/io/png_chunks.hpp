#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "graphdepth/io/file_damage.hpp"

namespace graphdepth::detail {

inline constexpr std::string_view png_signature = "\x89PNG\r\n\x1a\n";

/// The CRC-32 of PNG and zip, eight bytes at a time.
inline std::uint32_t crc32_of(std::string_view bytes) {
  struct Tables {
    std::uint32_t after_zeros[8][256];

    Tables() {
      for (std::uint32_t byte = 0; byte < 256; ++byte) {
        std::uint32_t crc = byte;
        for (auto& table : after_zeros) {
          for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ ((crc & 1) != 0 ? 0xedb88320 : 0);
          table[byte] = crc;
        }
      }
    }
  };
  static const Tables tables;
  std::uint32_t crc = ~0U;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    std::uint64_t group = 0;
    std::memcpy(&group, bytes.data(), 8);
    group ^= std::exchange(crc, 0);
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) crc ^= tables.after_zeros[7 - i][group >> 8 * i & 0xff];
  }
  for (const char byte : bytes) crc = crc >> 8 ^ tables.after_zeros[0][(crc ^ static_cast<std::uint8_t>(byte)) & 0xff];
  return ~crc;
}

[[gnu::cold, gnu::noinline]] inline std::string png_chunk(std::string_view type, std::string_view data) {
  const std::string body = text(type, data);
  return encode_unsigned(data.size(), 4, std::endian::big) + body +
         encode_unsigned(crc32_of(body), 4, std::endian::big);
}

struct PngChunk {
  std::string_view whole;  ///< Its length, type, data and checksum.

  std::string_view type() const { return whole.substr(4, 4); }
  std::string_view data() const { return whole.substr(8, whole.size() - 12); }

  /// Minimal writers leave the checksum zero, which says nothing.
  bool is_intact() const {
    const Index recorded = big_endian_at(whole, whole.size() - 4, 4);
    return recorded == 0 || recorded == crc32_of(whole.substr(4, whole.size() - 8));
  }
};

/// Refuses a file that stops before its last chunk.
template <class Visit>
void for_each_png_chunk(std::string_view file, const Visit& visit) {
  for (std::size_t at = png_signature.size();;) {
    const std::size_t size = big_endian_at(file, at, 4) + 12;
    require_whole(at + size <= file.size());
    const PngChunk chunk{file.substr(at, size)};
    if (chunk.type() == "IEND") return;
    visit(chunk);
    at += size;
  }
}

}  // namespace graphdepth::detail
