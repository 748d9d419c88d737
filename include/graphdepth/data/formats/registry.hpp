#pragma once

#include <array>
#include <filesystem>

#include "graphdepth/data/formats/dense_depth.hpp"
#include "graphdepth/data/formats/eth3d.hpp"
#include "graphdepth/data/formats/kitti.hpp"
#include "graphdepth/data/formats/mid_air.hpp"
#include "graphdepth/data/formats/middlebury.hpp"
#include "graphdepth/data/formats/scannet.hpp"
#include "graphdepth/data/formats/sun_rgbd.hpp"
#include "graphdepth/data/formats/tum.hpp"
#include "graphdepth/data/formats/whu.hpp"

namespace graphdepth {
namespace formats {

/// A new data set takes one header and one entry here.
inline constexpr std::array all{&whu,         &whu_stereo, &two_view, &multi_view, &mid_air, &kitti, &kitti_selection,
                                &dense_depth, &tum,        &sun_rgbd, &scannet};

}  // namespace formats

/// An absolute path with no dots or final slash, whose folders' names a format can go by.
inline std::filesystem::path full_path(const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::path full = absolute(path.empty() ? "." : path, error).lexically_normal();
  require(!error, ErrorCode::io, "cannot find ", path, ": ", error.message());
  return full.has_filename() ? full : full.parent_path();
}

/// The published data set that a depth file belongs to, or null. It takes a `full_path`.
inline const formats::DatasetFormat* published_format(const std::filesystem::path& depth) {
  for (const formats::DatasetFormat* format : formats::all) {
    if (format->holds(depth)) return format;
  }
  return nullptr;
}

}  // namespace graphdepth
