#pragma once

#include <array>
#include <string_view>

#include "graphdepth/core/error.hpp"
#include "graphdepth/io/exif.hpp"
#include "graphdepth/util/bytes.hpp"
#include "graphdepth/vision/image.hpp"

namespace graphdepth::detail {

inline constexpr std::string_view png_signature = "\x89PNG\r\n\x1a\n";
/// Starts the PNG text chunk in which a depth file records its scale.
inline constexpr std::string_view png_scale_key{"units_per_metre\0", 16};

/// What a JPEG or PNG file says about itself. The views are into the file.
struct ImageHeader {
  Index height = 0, width = 0;  ///< As stored, before any turn.
  int bits = 8;                 ///< Of one sample.
  bool grey = false;            ///< Known for PNG only.
  std::string_view exif{}, units_per_metre{};
};

inline void require_whole(bool whole) { require(whole, "it is cut off; download or copy it again"); }

inline void require_pixel_limit(Index height, Index width) {
  require(height > 0 && width > 0, "it claims ", width, "x", height, " pixels, so it is damaged");
  require(height <= max_image_pixels / width, "it claims ", width, "x", height, " pixels, and the limit is ",
          max_image_pixels, "; shrink it first");
}

inline Index big_endian_at(std::string_view bytes, std::size_t offset, std::size_t size) {
  require_whole(offset + size <= bytes.size());
  return static_cast<Index>(decode_unsigned(bytes.substr(offset, size), std::endian::big));
}

inline ImageHeader png_header(std::string_view file) {
  ImageHeader header;
  std::string_view type;
  for (std::size_t at = png_signature.size(); type != "IEND";) {
    const std::size_t size = big_endian_at(file, at, 4);
    require_whole(at + size + 12 <= file.size());
    type = file.substr(at + 4, 4);
    const std::string_view data = file.substr(at + 8, size);
    if (type == "IHDR" && header.width == 0) {
      header.width = big_endian_at(data, 0, 4);
      header.height = big_endian_at(data, 4, 4);
      require_pixel_limit(header.height, header.width);
      header.bits = static_cast<int>(big_endian_at(data, 8, 1));
      header.grey = (big_endian_at(data, 9, 1) & 2) == 0;
    }
    if (type == "eXIf") header.exif = data;
    if (type == "tEXt" && data.starts_with(png_scale_key)) header.units_per_metre = data.substr(png_scale_key.size());
    at += size + 12;
  }
  return header;
}

inline ImageHeader jpeg_header(std::string_view file) {
  constexpr Index baseline_frame = 0xc0, progressive_frame = 0xc2, scan = 0xda, application_1 = 0xe1;
  ImageHeader header;
  std::size_t at = 2;
  for (Index marker = 0; marker != scan;) {
    at = file.find_first_not_of('\xff', file.find('\xff', at));
    require_whole(at != std::string_view::npos);
    marker = big_endian_at(file, at, 1);
    const std::size_t size = big_endian_at(file, at + 1, 2);
    const std::string_view data = slice(slice(file, at + 1, size), 2);
    if (marker >= baseline_frame && marker <= progressive_frame && header.width == 0) {
      header.height = big_endian_at(data, 1, 2);
      header.width = big_endian_at(data, 3, 2);
      require_pixel_limit(header.height, header.width);
    }
    if (marker == application_1 && data.starts_with(Exif::prefix) && header.exif.empty()) header.exif = data;
    at += 1 + size;
  }
  // Some versions of stb fill in the missing part of a picture without a word.
  require_whole(file.find("\xff\xd9", at) != std::string_view::npos);
  return header;
}

/// Names a common format that cannot be read, for the refusal.
inline const char* foreign_format(std::string_view file) {
  struct Signature {
    std::size_t offset;
    std::string_view bytes;
    const char* name;
  };
  static constexpr auto signatures = std::to_array<Signature>({{4, "ftypavi", "an AVIF file"},
                                                               {4, "ftyphe", "a HEIC file"},
                                                               {4, "ftypmif1", "a HEIC file"},
                                                               {4, "ftyp", "a video or camera raw file"},
                                                               {8, "WEBP", "a WebP file"},
                                                               {0, "II*", "a TIFF or camera raw file"},
                                                               {0, {"MM\0*", 4}, "a TIFF or camera raw file"},
                                                               {0, "v/1\1", "an EXR file"},
                                                               {0, "GIF8", "a GIF file"},
                                                               {0, "BM", "a BMP file"},
                                                               {0, "version https://git-lfs", "a Git LFS pointer"}});
  for (const Signature& signature : signatures) {
    if (slice(file, signature.offset).starts_with(signature.bytes)) return signature.name;
  }
  return file.empty() ? "empty" : "in an unknown format";
}

/// Refuses other formats, cut-off files and too many pixels, all before anything is decoded.
inline ImageHeader image_header(std::string_view file) {
  const bool is_png = file.starts_with(png_signature);
  require(is_png || file.starts_with("\xff\xd8"), "it is ", foreign_format(file), "; give a JPEG or PNG picture");
  const ImageHeader header = is_png ? png_header(file) : jpeg_header(file);
  require(header.width > 0, "it is damaged, or a rare kind such as lossless JPEG; save it as an ordinary JPEG or PNG");
  return header;
}

}  // namespace graphdepth::detail
