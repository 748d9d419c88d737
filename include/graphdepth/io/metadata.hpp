#pragma once

#include <string>
#include <utility>

#include "graphdepth/io/exif_focal.hpp"
#include "graphdepth/io/image_header.hpp"
#include "graphdepth/io/png_text.hpp"

namespace graphdepth::detail {

struct ImageMetadata {
  int orientation;
  ImageInfo info;
};

/// DJI's tags, under any maker's prefix.
[[gnu::cold]] inline std::optional<Flight> read_flight(std::string_view xmp) {
  const auto number = [&](const char* name) {
    const std::string_view value = xmp_property(xmp, name);
    return parse_number<double>(value.substr(value.starts_with('+') ? 1 : 0));
  };
  const std::optional<double> altitude = number(":RelativeAltitude");
  const std::optional<double> pitch = number(":GimbalPitchDegree");
  return altitude && pitch ? std::optional(Flight{*altitude, *pitch}) : std::nullopt;
}

/// The one place where any format's EXIF and XMP become an orientation and a focal length.
[[gnu::cold, gnu::noinline]] inline ImageMetadata read_metadata(const ImageHeader& header) {
  const std::string profile =
      header.exif_text && header.exif.empty() ? raw_profile_bytes(png_text(*header.exif_text)) : "";
  const Exif exif(header.exif.empty() ? profile : header.exif);
  const int orientation = header.orientation.value_or(exif.orientation());
  const Size stored{header.height, header.width};
  const std::string xmp = header.xmp_text ? png_text(*header.xmp_text) : std::string(header.xmp);
  const ExifFocal focal(exif, xmp, stored);
  ImageInfo info{orientation >= 5 ? Size{stored.width, stored.height} : stored, focal.pixels, focal.note};
  if (!focal.is_panorama) info.flight = read_flight(xmp);
  if (focal.is_panorama) {
    info.warnings.emplace_back("it looks like a panorama, which is not a pinhole view, so its metres may be far off");
  }
  return {orientation, std::move(info)};
}

}  // namespace graphdepth::detail
