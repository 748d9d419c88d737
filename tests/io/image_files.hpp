#pragma once

// JPEG files and EXIF blocks, built byte by byte from their specifications.

#include <cmath>
#include <string>

#include "graphdepth/io/image.hpp"
#include "io/fixtures.hpp"

namespace graphdepth::testing {

inline Image decode(const std::string& file) { return decode_image(std::as_bytes(std::span(file)), "given.file"); }

inline std::string jpeg_segment(int marker, const std::string& data) {
  return big(0xff00 + marker, 2) + big(data.size() + 2, 2) + data;
}

/// Grey all over, at a byte for each block.
inline std::string flat_jpeg(Index height, Index width) {
  // The fourth code of four bits is 0011, and it means no difference or the block's end.
  const std::string table = big(0, 3) + "\4" + std::string(12, '\0') + "\1\2\3" + '\0';
  return "\xff\xd8" + jpeg_segment(0xdb, '\0' + std::string(64, '\1')) +
         jpeg_segment(0xc0, "\10" + big(height, 2) + big(width, 2) + big(0x01011100, 4)) +
         jpeg_segment(0xc4, '\0' + table + '\x10' + table) + jpeg_segment(0xda, big(0x010100003f00, 6)) +
         std::string(ceil_div(height, 8) * ceil_div(width, 8), '\x33') + "\xff\xd9";
}

/// A tag that is zero or empty is left out.
struct ExifTags {
  int orientation = 1;
  std::string make{}, software{};
  Size original{}, recorded{};  ///< In the first directory, and in the camera's.
  double focal = 0, pixels_per_inch = 0;
  int equivalent = 0;
  double zoom = 0;
  int custom_rendered = 0;
};

inline std::string exif_block(const ExifTags& tags, bool big_endian = false) {
  const auto number = big_endian ? big : little;
  std::string values;  // They follow the header, and the directories follow them.
  std::string entries;
  const auto add = [&](int tag, int type, std::size_t count, const std::string& value) {
    entries += number(tag, 2) + number(type, 2) + number(count, 4);
    entries += value.size() <= 4 ? value + std::string(4 - value.size(), '\0') : number(8 + values.size(), 4);
    if (value.size() > 4) values += value;
  };
  const auto add_short = [&](int tag, Index value) {
    if (value != 0) add(tag, 3, 1, number(value, 2));
  };
  const auto add_rational = [&](int tag, double value) {
    if (value != 0) add(tag, 5, 1, number(std::llround(value * 1000), 4) + number(1000, 4));
  };
  const auto add_string = [&](int tag, const std::string& value) {
    if (!value.empty()) add(tag, 2, value.size() + 1, value + '\0');
  };
  const auto end_directory = [&] {
    const std::size_t offset = 8 + values.size();
    values += number(entries.size() / 12, 2) + entries + number(0, 4);
    entries.clear();
    return number(offset, 4);
  };
  add_rational(0x920a, tags.focal);
  add_short(0xa002, tags.recorded.width);
  add_short(0xa003, tags.recorded.height);
  add_rational(0xa20e, tags.pixels_per_inch);
  add_short(0xa401, tags.custom_rendered);
  add_rational(0xa404, tags.zoom);
  add_short(0xa405, tags.equivalent);
  const std::string camera_directory = end_directory();
  add_short(0x0100, tags.original.width);
  add_short(0x0101, tags.original.height);
  add_string(0x010f, tags.make);
  add_short(0x0112, tags.orientation);
  add_string(0x0131, tags.software);
  add(0x8769, 4, 1, camera_directory);
  const std::string first_directory = end_directory();
  return (big_endian ? "MM" : "II") + number(42, 2) + first_directory + values;
}

inline std::string with_exif(std::string jpeg, const ExifTags& tags) {
  return jpeg.insert(2, jpeg_segment(0xe1, "Exif" + big(0, 2) + exif_block(tags)));
}

}  // namespace graphdepth::testing
