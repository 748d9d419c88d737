#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string_view>

#include "graphdepth/util/bytes.hpp"

namespace graphdepth {

/// Reads the few EXIF tags that matter to depth. Whatever is missing or damaged reads as absent.
class Exif {
 public:
  static constexpr std::string_view prefix{"Exif\0\0", 6};

  /// Over a borrowed block, with or without `prefix`.
  explicit Exif(std::string_view block)
      : block_(block.substr(block.starts_with(prefix) ? prefix.size() : 0)),
        order_(block_.starts_with("MM") ? std::endian::big : std::endian::little) {
    if (number_at(2, 2) != 42) block_ = {};
  }

  /// From 1, which is upright, to 8.
  int orientation() const {
    const double stored = value(number_at(4, 4), orientation_tag);
    return stored >= 1 && stored <= 8 ? static_cast<int>(stored) : 1;
  }

  /// The pixels that give a picture the diagonal field of view that `millimetres` give 35 mm film.
  static double focal_of_equivalent(double millimetres, Index height, Index width) {
    return millimetres * std::hypot(double(height), double(width)) / std::hypot(36.0, 24.0);
  }

  /// In pixels of a picture of this size, which may have been resized since the camera wrote its tags.
  std::optional<double> focal(Index height, Index width) const {
    const auto camera = static_cast<std::size_t>(value(number_at(4, 4), camera_directory_tag));
    const double diagonal = std::hypot(double(height), double(width));
    // The equivalent comes first: it allows for digital zoom, and survives editors that rewrite the recorded size.
    double pixels = focal_of_equivalent(value(camera, focal_35mm_tag), height, width);
    if (pixels == 0) {
      const double unit = value(camera, sensor_unit_tag);
      const double millimetres_per_unit = unit == 3 ? 10 : unit == 4 ? 1 : 25.4;
      pixels = value(camera, focal_tag) * value(camera, sensor_resolution_tag) / millimetres_per_unit;
      const double recorded_side = std::max(value(camera, width_tag), value(camera, height_tag));
      if (recorded_side > 0) pixels *= double(std::max(height, width)) / recorded_side;
    }
    const bool is_a_real_lens = pixels > diagonal / 20 && pixels < diagonal * 100;
    return is_a_real_lens ? std::optional(pixels) : std::nullopt;
  }

 private:
  static constexpr unsigned orientation_tag = 0x0112, camera_directory_tag = 0x8769, focal_tag = 0x920a;
  static constexpr unsigned width_tag = 0xa002, height_tag = 0xa003, sensor_resolution_tag = 0xa20e;
  static constexpr unsigned sensor_unit_tag = 0xa210, focal_35mm_tag = 0xa405;
  static constexpr unsigned short_type = 3, long_type = 4, fraction_type = 5, directory_type = 13;

  [[gnu::noinline]] std::size_t number_at(std::size_t offset, std::size_t size) const {
    const std::string_view bytes = detail::slice(block_, offset, size);
    return bytes.size() == size ? detail::decode_unsigned(bytes, order_) : 0;
  }

  /// A tag of the directory at that offset, or zero.
  [[gnu::noinline]] double value(std::size_t directory, unsigned tag) const {
    const std::size_t entries = directory == 0 ? 0 : number_at(directory, 2);
    for (std::size_t i = 0; i < entries; ++i) {
      const std::size_t entry = directory + 2 + 12 * i;
      if (number_at(entry, 2) != tag) continue;
      const std::size_t type = number_at(entry + 2, 2);
      const std::size_t word = number_at(entry + 8, type == short_type ? 2 : 4);
      if (type == short_type || type == long_type || type == directory_type) return double(word);
      const std::size_t denominator = type == fraction_type ? number_at(word + 4, 4) : 0;
      return denominator == 0 ? 0 : double(number_at(word, 4)) / double(denominator);
    }
    return 0;
  }

  std::string_view block_;
  std::endian order_;
};

}  // namespace graphdepth
