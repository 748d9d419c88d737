#pragma once

#include <filesystem>

#include "graphdepth/core/image.hpp"

namespace graphdepth {

GRAPHDEPTH_COMPILED void write_png(const std::filesystem::path& path, const Image& image);

/// Writes metres as a 16-bit grey PNG with zero for missing depth, and returns its units per metre, which the file also
/// records. They are 1000 where that holds the range, and else the largest power of two up to 256 that does.
GRAPHDEPTH_COMPILED double write_depth_png(const std::filesystem::path& path, const Plane& metres);

}  // namespace graphdepth

#ifndef GRAPHDEPTH_SEPARATE_COMPILATION
#include "graphdepth/io/png_writer.ipp"
#endif
