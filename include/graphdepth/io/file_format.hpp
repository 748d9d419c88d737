#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "graphdepth/io/jpeg/segments.hpp"
#include "graphdepth/io/png_chunks.hpp"

namespace graphdepth::detail {

/// A format, as a file's first bytes show it.
struct FileFormat {
  enum class Decoder : std::uint8_t { jpeg, png, pnm, stb, heif, webp, tiff, npz, none, unknown };

  Decoder decoder;
  const char* name;  ///< To follow "it is".

  bool is_jpeg_or_png() const { return decoder <= Decoder::png; }
  bool needs_codecs() const { return decoder >= Decoder::heif && decoder <= Decoder::npz; }
};

[[gnu::cold, gnu::noinline]] inline FileFormat format_of(std::string_view file) {
  using namespace std::string_view_literals;
  using enum FileFormat::Decoder;
  struct Signature {
    std::size_t offset;
    std::string_view bytes;
    FileFormat format;
  };
  static constexpr auto signatures =
      std::to_array<Signature>({{0, jpeg::signature, {FileFormat::Decoder::jpeg, "a JPEG image"}},
                                {0, png_signature, {png, "a PNG image"}},
                                {4, "ftypavi", {heif, "an AVIF file"}},
                                {4, "ftyphe", {heif, "a HEIC file"}},
                                {4, "ftypmif1", {heif, "a HEIC file"}},
                                {4, "ftyp", {none, "a video or camera raw file"}},
                                {8, "WEBP", {webp, "a WebP file"}},
                                {0, "II*\0\x10\0\0\0CR"sv, {none, "a camera raw file"}},
                                {0, "II*", {tiff, "a TIFF file"}},
                                {0, "II+", {tiff, "a TIFF file"}},
                                {0, "MM\0*"sv, {tiff, "a TIFF file"}},
                                {0, "MM\0+"sv, {tiff, "a TIFF file"}},
                                {0, "PK\3\4", {npz, "an NPZ or zip file"}},
                                {0, "v/1\1", {none, "an EXR file"}},
                                {0, "GIF8", {stb, "a GIF file"}},
                                {0, "BM", {stb, "a BMP file"}},
                                {0, "8BPS", {stb, "a Photoshop file"}},
                                {0, "#?R", {stb, "a Radiance file"}},
                                {0, "\x53\x80\xf6\x34", {stb, "a Softimage file"}},
                                {0, "P4", {none, "a 1-bit PBM file"}},
                                {0, "P2", {pnm, "a PNM file"}},
                                {0, "P3", {pnm, "a PNM file"}},
                                {0, "P5", {pnm, "a PNM file"}},
                                {0, "P6", {pnm, "a PNM file"}},
                                {0, "\xff\x0a", {none, "a JPEG XL file"}},
                                {4, "JXL ", {none, "a JPEG XL file"}},
                                {0, "version https://git-lfs", {none, "a Git LFS pointer"}}});
  for (const Signature& signature : signatures) {
    if (slice(file, signature.offset).starts_with(signature.bytes)) return signature.format;
  }
  return {unknown, file.empty() ? "empty" : "in an unknown format"};
}

}  // namespace graphdepth::detail
