#pragma once

#include <cstdint>
#include <string_view>

#include "graphdepth/io/file_damage.hpp"

namespace graphdepth::detail::jpeg {

inline constexpr std::string_view signature = "\xff\xd8";

/// The byte after 0xff, named as in ITU T.81.
enum Marker : std::uint8_t {
  sof0 = 0xc0,  ///< The frame: baseline. 0xc1 is extended sequential.
  sof2 = 0xc2,  ///< The frame: progressive.
  dht = 0xc4,   ///< Huffman tables.
  rst0 = 0xd0,  ///< The first of eight restart markers.
  soi = 0xd8,
  eoi = 0xd9,
  sos = 0xda,   ///< A scan's header, which its entropy-coded data follows.
  dqt = 0xdb,   ///< Quantisation tables.
  dri = 0xdd,   ///< The restart interval.
  app0 = 0xe0,  ///< JFIF.
  app1 = 0xe1,  ///< EXIF or XMP.
  app14 = 0xee  ///< Adobe's colour transform.
};

struct Segment {
  int marker;
  std::string_view data;

  bool is_frame() const { return marker >= sof0 && marker <= sof2; }
};

/// Removes the next marker from the front of `rest`, with any spare bytes before it.
inline int take_marker(std::string_view& rest) {
  for (;;) {
    const std::size_t at = rest.find_first_not_of('\xff', rest.find('\xff'));
    require_whole(at != std::string_view::npos);
    const int marker = static_cast<std::uint8_t>(rest[at]);
    rest.remove_prefix(at + 1);
    if (marker != 0) return marker;
  }
}

/// Removes the next segment from the front of `rest`. The caller still needs one, so the image's end is a refusal.
inline Segment take_segment(std::string_view& rest) {
  int marker = take_marker(rest);
  while (marker == 1 || (marker >= rst0 && marker < soi)) marker = take_marker(rest);  // These have no data.
  require_whole(marker != eoi && marker != soi);
  const auto size = static_cast<std::size_t>(big_endian_at(rest, 0, 2));
  require_whole(size <= rest.size());
  const Segment segment{marker, slice(rest.substr(0, size), 2)};
  rest.remove_prefix(size);
  return segment;
}

}  // namespace graphdepth::detail::jpeg
