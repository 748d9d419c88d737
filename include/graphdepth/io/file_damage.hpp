#pragma once

// The refusals that the image formats share. A caller puts the file's name in front.
//
// Here and in the formats' parsers, what runs once for a file is marked cold. GCC then compiles it for size, and
// sooner.

#include <string_view>

#include "graphdepth/core/error.hpp"
#include "graphdepth/util/bytes.hpp"
#include "graphdepth/vision/image.hpp"

namespace graphdepth::detail {

[[noreturn, gnu::noinline, gnu::cold]] inline void fail_as_cut_off() {
  fail(ErrorCode::invalid_file, "it is cut off; download or copy it again");
}

[[noreturn, gnu::noinline, gnu::cold]] inline void fail_as_damaged(const char* symptom) {
  fail(ErrorCode::invalid_file, "it is damaged (", symptom, "); download or save it again");
}

inline void require_whole(bool whole) {
  if (!whole) fail_as_cut_off();
}

inline void require_undamaged(bool undamaged, const char* symptom) {
  if (!undamaged) fail_as_damaged(symptom);
}

[[gnu::cold, gnu::noinline]] inline void require_pixel_limit(Index height, Index width) {
  require(height > 0 && width > 0, ErrorCode::invalid_file, "it claims ", width, "x", height,
          " pixels, so it is damaged");
  require(height <= max_image_pixels / width, ErrorCode::invalid_file, "it claims ", width, "x", height,
          " pixels, and the limit is ", max_image_pixels, "; shrink it first");
}

[[gnu::noinline]] inline Index big_endian_at(std::string_view bytes, std::size_t offset, std::size_t size) {
  require_whole(offset + size <= bytes.size());
  return static_cast<Index>(decode_unsigned(bytes.substr(offset, size), std::endian::big));
}

}  // namespace graphdepth::detail
