#pragma once

#include <cstdint>
#include <cstring>

#include "graphdepth/io/codec.hpp"
#include "graphdepth/io/image.hpp"
#include "graphdepth/io/metadata.hpp"
#include "graphdepth/io/pnm.hpp"
#include "graphdepth/io/stb_formats.hpp"

namespace graphdepth {
namespace detail {

GRAPHDEPTH_COMPILED std::shared_ptr<const void> decode_samples(std::string_view file, int channels, int bytes) {
  return decode_png(file, image_header(file), channels, bytes);
}

inline std::shared_ptr<void> decode_jpeg_or_png(std::string_view file, const ImageHeader& header,
                                                std::vector<std::string>& warnings) {
  const Index pixels = header.height * header.width;
  if (file.starts_with(jpeg::signature)) {
    std::shared_ptr<void> samples = decode_jpeg_to_rgba(file, header, warnings);
    drop_alpha(static_cast<std::uint8_t*>(samples.get()), pixels);
    return samples;
  }
  if (header.bits != 16) return decode_png(file, header, 3, 1);
  std::shared_ptr<void> samples = decode_png(file, header, 3, 2);
  narrow_to_bytes({static_cast<std::uint16_t*>(samples.get()), std::size_t(3 * pixels)}, header.significant_bits,
                  warnings);
  return samples;
}

/// Refuses other formats and too many pixels before anything is decoded.
[[gnu::cold, gnu::noinline]] inline OpenedImage open_image(std::string_view file) {
  using enum FileFormat::Decoder;
  const FileFormat format = format_of(file);
  if (format.needs_codecs() && format.decoder != npz) return codecs_for(format).open_image(file, format);
  std::optional<ImageHeader> found;
  if (format.is_jpeg_or_png()) found = image_header(file);
  if (format.decoder == pnm) found = PnmFile(file).header();
  // TGA's second byte is 0 or 1. Given any other unknown file, stb might take it for a JPEG that nothing has verified.
  const bool may_be_tga = format.decoder == unknown && file.size() > 1 && (file[1] == 0 || file[1] == 1);
  if (format.decoder == stb || may_be_tga) found = stb_header(file);
  require(found.has_value(), ErrorCode::invalid_file, "it is ", format.name,
          format.decoder == stb ? " that is damaged or of a rare kind" : "", "; give a JPEG or PNG image");
  return {found.value_or(ImageHeader{}), [file, format](const ImageHeader& header, OpenedImage::Warnings& warnings) {
            if (format.is_jpeg_or_png()) return decode_jpeg_or_png(file, header, warnings);
            return format.decoder == pnm ? PnmFile(file).decode_rgb(warnings) : decode_stb_format(file, header);
          }};
}

/// Stored RGB rows, mirrored and rotated as an EXIF orientation says.
inline std::vector<std::uint8_t> upright(const std::uint8_t* stored, Index height, Index width, int orientation) {
  std::vector<std::uint8_t> pixels;
  pixels.reserve(height * width * 3);
  system::prefer_large_pages(pixels.data(), pixels.capacity());
  if (orientation == 1) {
    pixels.assign(stored, stored + height * width * 3);
    return pixels;
  }
  const bool transposed = orientation >= 5;
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  pixels.resize(height * width * 3);
  for (Index row = 0; row < height; ++row) {
    const Index y = from_bottom ? height - 1 - row : row;
    for (Index column = 0; column < width; ++column) {
      const Index x = from_right ? width - 1 - column : column;
      const Index pixel = transposed ? x * height + y : y * width + x;
      std::memcpy(&pixels[pixel * 3], stored + (row * width + column) * 3, 3);
    }
  }
  return pixels;
}

}  // namespace detail

GRAPHDEPTH_COMPILED Image decode_image(std::span<const std::byte> file, const std::string& name) {
  try {
    const auto [header, decode] = detail::open_image(as_chars(file));
    auto [orientation, info] = detail::read_metadata(header);
    const auto samples = decode(header, info.warnings);
    const auto* stored = static_cast<const std::uint8_t*>(samples.get());
    return {.height = info.size.height,
            .width = info.size.width,
            .pixels = detail::upright(stored, header.height, header.width, orientation),
            .exif_focal = info.exif_focal,
            .focal_note = std::move(info.focal_note),
            .warnings = std::move(info.warnings),
            .flight = info.flight};
  } catch (const Error& error) {
    fail_in_file(error, "cannot read ", name);
  }
}

GRAPHDEPTH_COMPILED Image read_image(const std::filesystem::path& path) {
  const std::string file = read_file(path);
  return decode_image(std::as_bytes(std::span(file)), path.string());
}

GRAPHDEPTH_COMPILED ImageInfo read_image_info(const std::filesystem::path& path) {
  const MappedFile file = map_file(path);
  try {
    return detail::read_metadata(detail::open_image(file.contents).header).info;
  } catch (const Error& error) {
    fail_in_file(error, "cannot read ", path);
  }
}

}  // namespace graphdepth
