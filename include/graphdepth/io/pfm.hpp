#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "graphdepth/io/stored_depth.hpp"
#include "graphdepth/util/file.hpp"
#include "graphdepth/util/strings.hpp"

namespace graphdepth {
namespace detail {

inline StoredDepth decode_pfm(std::string_view file) {
  require(take_word(file) == "Pf", "it is not a PFM file of one channel; save the depth alone, as `Pf`");
  const Index width = parse_number<Index>(take_word(file)).value_or(0);
  const Index height = parse_number<Index>(take_word(file)).value_or(0);
  // Only the sign counts: Middlebury's files have a scale that is not to be applied.
  const double scale = parse_number<double>(take_word(file)).value_or(0);
  require(scale != 0, "its PFM header is damaged; download or save it again");
  const NumberFormat format{.order = scale < 0 ? std::endian::little : std::endian::big};
  require_pixel_limit(height, width);
  // The header ends with its line. Where one blank ends it instead, the data may itself start like a line's end.
  const std::size_t line_end = file.find_first_not_of(" \t\r");
  const bool ends_line = line_end != std::string_view::npos && file[line_end] == '\n';
  const bool ends_with_blank = std::ssize(file) == 1 + height * width * format.bytes && !file.starts_with("\r\n");
  return decode_array(slice(file, ends_line && !ends_with_blank ? line_end + 1 : 1), height, width, format,
                      [&](Index y, Index x) { return (height - 1 - y) * width + x; });
}

}  // namespace detail

/// A little-endian portable float map, whose rows run from the bottom up.
inline void write_pfm(const std::filesystem::path& path, const FloatImage& map) {
  AtomicFile file(path);
  file.write(text("Pf\n", map.width, " ", map.height, "\n-1.0\n"));
  for (Index y = map.height - 1; y >= 0; --y) {
    file.write(as_chars(std::as_bytes(std::span(map.values).subspan(y * map.width, map.width))));
  }
  file.commit();
}

}  // namespace graphdepth
