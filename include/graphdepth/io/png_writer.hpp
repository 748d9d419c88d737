#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "graphdepth/vision/image.hpp"

namespace graphdepth {

/// Makes a zlib stream of some bytes, from any thread.
using ZlibCompressor = std::string (*)(std::string_view bytes);
/// For every PNG that the process writes from now on. stb's, the default, needs no other library but is slow.
GRAPHDEPTH_COMPILED void set_png_compressor(ZlibCompressor compress);

GRAPHDEPTH_COMPILED void write_png(const std::filesystem::path& path, const Image& image);

/// A JPEG file's bytes. `quality` is from 1 to 100.
GRAPHDEPTH_COMPILED std::string encode_jpeg(const Image& image, int quality);

/// Writes values from 0 to 65535, rounded, as a 16-bit grey PNG that records no unit.
GRAPHDEPTH_COMPILED void write_png16(const std::filesystem::path& path, const FloatImage& values);

/// Writes metres as a 16-bit grey PNG with zero for missing depth, and returns its units per metre, which the file also
/// records. They are 1000 where that holds the range, and else the largest power of two up to 256 that does.
GRAPHDEPTH_COMPILED double write_depth_png(const std::filesystem::path& path, const FloatImage& metres);

}  // namespace graphdepth

#ifndef GRAPHDEPTH_SEPARATE_COMPILATION
#include "graphdepth/io/png_writer.ipp"
#endif
