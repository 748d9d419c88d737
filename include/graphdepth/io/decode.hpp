#pragma once

// Runs stb_image, and refuses what it would otherwise make up.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "graphdepth/io/image_header.hpp"
#include "graphdepth/io/jpeg/verified.hpp"
#include "graphdepth/io/stb_decoder.hpp"
#include "graphdepth/util/file.hpp"

namespace graphdepth::detail {

/// Takes over what stb has returned, or throws its reason.
[[gnu::cold]] inline std::shared_ptr<void> own_stb_samples(void* samples, Size size, const ImageHeader& header) {
  if (samples == nullptr) {
    const char* reason = stb::stbi_failure_reason();
    require(reason == nullptr || std::string_view(reason) != "outofmem", ErrorCode::out_of_memory,
            "there is not enough memory for its ", header.width, "x", header.height, " pixels");
    fail("it cannot be decoded (", reason != nullptr ? reason : "damaged", "); download or save it again");
  }
  std::shared_ptr<void> owned(samples, stb::stbi_image_free);
  // Callers index the samples by the header's size, and a damaged file can read differently to two parsers.
  require_undamaged(size == Size{header.height, header.width}, "it gives two sizes");
  return owned;
}

/// [height, width, channels] samples of one or two bytes each.
inline std::shared_ptr<void> decode_with_stb(std::string_view file, const ImageHeader& header, int channels,
                                             int bytes) {
  require(file.size() <= max_file_bytes, "it has ", file.size(), " bytes, and the limit is ", max_file_bytes);
  const auto* start = reinterpret_cast<const std::uint8_t*>(file.data());
  const auto size = static_cast<int>(file.size());
  int width = 0;
  int height = 0;
  void* samples = nullptr;
  if (bytes == 2) {
    samples = stb::stbi_load_16_from_memory(start, size, &width, &height, nullptr, channels);
  } else {
    samples = stb::stbi_load_from_memory(start, size, &width, &height, nullptr, channels);
  }
  return own_stb_samples(samples, {height, width}, header);
}

/// Whether this version of stb decodes the last of two blocks in a progressive scan.
[[gnu::cold, gnu::noinline]] inline bool stb_finishes_progressive_scans() {
  using namespace std::string_view_literals;
  const std::string file = text("\xff\xd8\xff\xdb\0\x43\0"sv, std::string(64, '\1'),  // no quantisation
                                "\xff\xc2\0\x0b\x08\0\x08\0\x10\1\1\x11\0"sv,         // 16x8 and grey
                                "\xff\xc4\0\x14\0\1"sv, std::string(15, '\0'), "\7",  // one code, for 7 bits
                                "\xff\xda\0\x08\1\1\0\0\0\0\x7f\x7f\xff\xd9"sv);      // each block adds 127
  const std::shared_ptr<void> samples = decode_with_stb(file, {.height = 8, .width = 16}, 1, 1);
  const auto* row = static_cast<const std::uint8_t*>(samples.get());
  return row[8] > row[0];
}

/// Four channels, since stb converts colours with SIMD only to those.
inline std::shared_ptr<void> decode_jpeg_to_rgba(std::string_view file, const ImageHeader& header,
                                                 std::vector<std::string>& warnings) {
  const jpeg::VerifiedFile verified(file);
  require(!verified.has_progressive_restarts || stb_finishes_progressive_scans(),
          "this version of stb_image misreads a progressive JPEG with restart markers; save it as a baseline JPEG");
  if (verified.unexplained_bytes > 0) {
    warnings.push_back(text("its compressed data has ", verified.unexplained_bytes,
                            " spare bytes, which are padding or a sign of damage"));
  }
  return decode_with_stb(verified.bytes, header, 4, 1);
}

/// stb reads uninitialised memory for an index past the palette's end. So the palette is filled up with a colour that
/// it lacks, and that colour is looked for in the result.
[[gnu::cold, gnu::noinline]] inline std::shared_ptr<void> decode_short_palette(std::string_view file,
                                                                               const ImageHeader& header,
                                                                               const PngChunk& chunk) {
  std::string palette(chunk.data());
  require_undamaged(palette.size() % 3 == 0, "its palette");
  const auto has_colour = [](std::string_view colours, const std::string& colour) {
    for (; !colours.empty(); colours.remove_prefix(3)) {
      if (std::memcmp(colours.data(), colour.data(), 3) == 0) return true;
    }
    return false;
  };
  std::string absent(3, '\0');
  while (has_colour(palette, absent)) ++absent[0];
  while (palette.size() < 3 * 256) palette += absent;
  const std::string filled =
      std::string(file).replace(chunk.whole.data() - file.data(), chunk.whole.size(), png_chunk("PLTE", palette));
  std::shared_ptr<void> samples = decode_with_stb(filled, header, 3, 1);
  const std::string_view colours(static_cast<const char*>(samples.get()), header.height * header.width * 3);
  require_undamaged(!has_colour(colours, absent), "a pixel is not in its palette");
  return samples;
}

inline std::shared_ptr<void> decode_png(std::string_view file, const ImageHeader& header, int channels, int bytes) {
  // stb checks no checksum, and a changed byte often still unpacks.
  for_each_png_chunk(file, [](const PngChunk& chunk) {
    const bool is_critical = (chunk.type()[0] & 0x20) == 0;
    require_undamaged(!is_critical || chunk.is_intact(), "a checksum is wrong");
  });
  const bool has_short_palette = header.palette && header.palette->data().size() < 3U << std::min(header.bits, 8);
  if (has_short_palette && channels == 3 && bytes == 1) return decode_short_palette(file, header, *header.palette);
  return decode_with_stb(file, header, channels, bytes);
}

}  // namespace graphdepth::detail
