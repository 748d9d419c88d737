#pragma once

// The refusals that the image formats share. A caller puts the file's name in front.

#include <string_view>

#include "graphdepth/core/error.hpp"
#include "graphdepth/util/bytes.hpp"
#include "graphdepth/vision/image.hpp"

namespace graphdepth::detail {

inline void require_whole(bool whole) {
  require(whole, ErrorCode::invalid_file, "it is cut off; download or copy it again");
}

inline void require_undamaged(bool undamaged, const char* symptom) {
  require(undamaged, ErrorCode::invalid_file, "it is damaged (", symptom, "); download or save it again");
}

inline void require_pixel_limit(Index height, Index width) {
  require(height > 0 && width > 0, ErrorCode::invalid_file, "it claims ", width, "x", height,
          " pixels, so it is damaged");
  require(height <= max_image_pixels / width, ErrorCode::invalid_file, "it claims ", width, "x", height,
          " pixels, and the limit is ", max_image_pixels, "; shrink it first");
}

inline Index big_endian_at(std::string_view bytes, std::size_t offset, std::size_t size) {
  require_whole(offset + size <= bytes.size());
  return static_cast<Index>(decode_unsigned(bytes.substr(offset, size), std::endian::big));
}

}  // namespace graphdepth::detail
