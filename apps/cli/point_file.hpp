#pragma once

#include <filesystem>
#include <graphdepth/fusion/points.hpp>
#include <optional>
#include <vector>

namespace graphdepth::cli {

/// A table of `x,y,depth` with perhaps a `deviation`, or a depth map with zeros where there is no point.
std::vector<DepthPoint> read_points(const std::filesystem::path& path, Size image,
                                    std::optional<double> units_per_metre);

/// The file in `folder` with this stem, which may include subfolders. It is never `image` itself.
std::optional<std::filesystem::path> find_points(const std::filesystem::path& folder, const std::filesystem::path& stem,
                                                 const std::filesystem::path& image);

}  // namespace graphdepth::cli
