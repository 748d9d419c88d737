#pragma once

// The metadata that editors keep in a PNG's text chunks.

#include <algorithm>
#include <string>
#include <string_view>

#include "graphdepth/io/png_chunks.hpp"
#include "graphdepth/io/stb_decoder.hpp"
#include "graphdepth/util/strings.hpp"

namespace graphdepth::detail {

/// The text of a tEXt, zTXt or iTXt chunk. Empty if it is damaged or unpacks to more than a megabyte.
[[gnu::cold, gnu::noinline]] inline std::string png_text(const PngChunk& chunk) {
  std::string_view rest = chunk.data();
  const auto drop_field = [&] { rest = slice(slice(rest, rest.find('\0')), 1); };
  drop_field();  // the keyword
  bool compressed = chunk.type() == "zTXt";
  if (compressed) rest = slice(rest, 1);
  if (chunk.type() == "iTXt") {
    compressed = rest.starts_with('\1');
    rest = slice(rest, 2);
    drop_field();  // the language
    drop_field();  // the translated keyword
  }
  if (!compressed) return std::string(rest);
  std::string unpacked(1 << 20, '\0');
  const int size = stb::stbi_zlib_decode_buffer(unpacked.data(), int(unpacked.size()), rest.data(), int(rest.size()));
  unpacked.resize(std::max(size, 0));
  return unpacked;
}

/// The bytes of ImageMagick's and GIMP's "Raw profile": a name, a length, and lines of hexadecimal.
[[gnu::cold, gnu::noinline]] inline std::string raw_profile_bytes(std::string_view profile) {
  take_word(profile);
  take_word(profile);
  std::string bytes;
  for (std::string_view line = take_word(profile); !line.empty(); line = take_word(profile)) {
    for (; line.size() >= 2; line.remove_prefix(2)) {
      const auto digit = [](char letter) { return letter <= '9' ? letter - '0' : (letter | 0x20) - 'a' + 10; };
      bytes += char(16 * digit(line[0]) + digit(line[1]));
    }
  }
  return bytes;
}

}  // namespace graphdepth::detail
