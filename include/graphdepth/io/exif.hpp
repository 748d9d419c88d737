#pragma once

#include <cstdint>
#include <string_view>

#include "graphdepth/util/bytes.hpp"

namespace graphdepth {

/// Reads the few EXIF tags that matter to depth. Whatever is missing or damaged reads as zero, or as empty.
class Exif {
 public:
  static constexpr std::string_view prefix{"Exif\0\0", 6};

  /// Named as in the standard. Those from `focal_length` on are in the camera's directory, and the others in the first.
  enum class Tag : std::uint16_t {
    image_width = 0x0100,
    image_length = 0x0101,
    make = 0x010f,
    orientation = 0x0112,
    software = 0x0131,
    exif_directory = 0x8769,
    focal_length = 0x920a,
    pixel_x_dimension = 0xa002,
    pixel_y_dimension = 0xa003,
    focal_plane_x_resolution = 0xa20e,
    focal_plane_resolution_unit = 0xa210,
    custom_rendered = 0xa401,
    digital_zoom_ratio = 0xa404,
    focal_length_in_35mm_film = 0xa405,
  };

  /// Over a borrowed block, with or without `prefix`.
  explicit Exif(std::string_view block)
      : block_(block.substr(block.starts_with(prefix) ? prefix.size() : 0)),
        order_(block_.starts_with("MM") ? std::endian::big : std::endian::little) {
    if (unsigned_at(2, 2) != 42) block_ = {};
  }

  /// From 1, which is upright, to 8.
  int orientation() const {
    const double stored = number(Tag::orientation);
    return stored >= 1 && stored <= 8 ? static_cast<int>(stored) : 1;
  }

  [[gnu::noinline]] double number(Tag tag) const {
    const std::size_t entry = find(tag);
    const std::size_t type = entry == 0 ? 0 : unsigned_at(entry + 2, 2);
    const std::size_t value = unsigned_at(entry + 8, type == short_type ? 2 : 4);
    if (type == short_type || type == long_type || type == directory_type) return double(value);
    const std::size_t denominator = type == rational_type ? unsigned_at(value + 4, 4) : 0;
    return denominator == 0 ? 0 : double(unsigned_at(value, 4)) / double(denominator);
  }

  std::string_view string(Tag tag) const {
    const std::size_t entry = find(tag);
    if (entry == 0 || unsigned_at(entry + 2, 2) != ascii_type) return {};
    const std::size_t size = unsigned_at(entry + 4, 4);
    const std::string_view stored = detail::slice(block_, size <= 4 ? entry + 8 : unsigned_at(entry + 8, 4), size);
    return stored.substr(0, stored.find('\0'));
  }

 private:
  static constexpr unsigned ascii_type = 2, short_type = 3, long_type = 4, rational_type = 5, directory_type = 13;

  [[gnu::noinline]] std::size_t unsigned_at(std::size_t offset, std::size_t size) const {
    const std::string_view bytes = detail::slice(block_, offset, size);
    return bytes.size() == size ? detail::decode_unsigned(bytes, order_) : 0;
  }

  /// The offset of a tag's entry, or zero.
  [[gnu::noinline]] std::size_t find(Tag tag) const {
    const std::size_t directory =
        tag >= Tag::focal_length ? static_cast<std::size_t>(number(Tag::exif_directory)) : unsigned_at(4, 4);
    const std::size_t entries = directory == 0 ? 0 : unsigned_at(directory, 2);
    for (std::size_t i = 0; i < entries; ++i) {
      const std::size_t entry = directory + 2 + 12 * i;
      if (unsigned_at(entry, 2) == static_cast<std::size_t>(tag)) return entry;
    }
    return 0;
  }

  std::string_view block_;
  std::endian order_;
};

}  // namespace graphdepth
