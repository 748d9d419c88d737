#pragma once

#include <optional>
#include <string_view>

#include "graphdepth/io/exif.hpp"
#include "graphdepth/io/jpeg/segments.hpp"
#include "graphdepth/io/png_chunks.hpp"

namespace graphdepth::detail {

/// Starts the PNG text chunk in which a depth file records its scale.
inline constexpr std::string_view png_scale_key{"units_per_metre\0", 16};

/// What an image file says about itself. The views are into the file.
struct ImageHeader {
  Index height = 0, width = 0;  ///< As stored, before any rotation.
  int bits = 8;                 ///< Of one sample.
  std::string_view exif{}, xmp{};
  std::optional<int> orientation{};  ///< Where the container has its own, which overrides EXIF's.

  // Known for PNG only.
  bool grey = false;
  int significant_bits = 0;  ///< Zero if it does not say.
  std::string_view units_per_metre{};
  std::optional<PngChunk> palette{};  ///< Of an indexed image.
  std::optional<PngChunk> exif_text{}, xmp_text{};
};

[[gnu::cold, gnu::noinline]] inline ImageHeader png_header(std::string_view file) {
  constexpr Index colour_flag = 2, indexed = 3;
  ImageHeader header;
  Index colour_type = 0;
  for_each_png_chunk(file, [&](const PngChunk& chunk) {
    const std::string_view type = chunk.type();
    const std::string_view data = chunk.data();
    if (type == "IHDR" && header.width == 0) {
      header.width = big_endian_at(data, 0, 4);
      header.height = big_endian_at(data, 4, 4);
      require_pixel_limit(header.height, header.width);
      header.bits = static_cast<int>(big_endian_at(data, 8, 1));
      colour_type = big_endian_at(data, 9, 1);
      header.grey = (colour_type & colour_flag) == 0;
    }
    if (type == "PLTE" && colour_type == indexed) header.palette = chunk;
    if (type == "sBIT" && !data.empty()) header.significant_bits = static_cast<int>(big_endian_at(data, 0, 1));
    if (type == "eXIf") header.exif = data;
    if (type == "tEXt" && data.starts_with(png_scale_key)) header.units_per_metre = data.substr(png_scale_key.size());
    if (type != "tEXt" && type != "zTXt" && type != "iTXt") return;
    const std::string_view keyword = data.substr(0, data.find('\0'));
    if (keyword == "Raw profile type exif" || keyword == "Raw profile type APP1") header.exif_text = chunk;
    if (keyword == "XML:com.adobe.xmp") header.xmp_text = chunk;
  });
  return header;
}

[[gnu::cold, gnu::noinline]] inline ImageHeader jpeg_header(std::string_view file) {
  ImageHeader header;
  std::string_view rest = slice(file, jpeg::signature.size());
  for (auto segment = jpeg::take_segment(rest); segment.marker != jpeg::sos; segment = jpeg::take_segment(rest)) {
    const std::string_view data = segment.data;
    if (segment.is_frame() && header.width == 0) {
      header.height = big_endian_at(data, 1, 2);
      header.width = big_endian_at(data, 3, 2);
      require_pixel_limit(header.height, header.width);
    }
    if (segment.marker != jpeg::app1) continue;
    if (data.starts_with(Exif::prefix) && header.exif.empty()) header.exif = data;
    if (data.starts_with("http://ns.adobe.com/xap/1.0/") && header.xmp.empty()) header.xmp = data;
  }
  return header;
}

/// Of a JPEG or PNG. Refuses too many pixels before anything is decoded.
inline ImageHeader image_header(std::string_view file) {
  const ImageHeader header = file.starts_with(png_signature) ? png_header(file) : jpeg_header(file);
  require(header.width > 0, ErrorCode::invalid_file,
          "it is damaged, or a rare kind such as lossless JPEG; save it as an ordinary JPEG or PNG");
  return header;
}

}  // namespace graphdepth::detail
