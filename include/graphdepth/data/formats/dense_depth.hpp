#pragma once

#include <string>

#include "graphdepth/data/formats/format.hpp"

namespace graphdepth::formats {

/// NYU Depth V2 as DenseDepth packs it: nyu2_train/<scene>/<n>.{jpg,png}, whose depth is 8-bit with 255 for 10 m, and
/// nyu2_test/<n>_{colors,depth}.png in millimetres. BTS's copy is an ordinary list or folder.
inline constexpr DatasetFormat dense_depth{
    .name = "NYU (DenseDepth)",
    .holds =
        [](const Path& depth) {
          return is_under(depth, 2, "nyu2_train")
                     ? depth.extension() == ".png"
                     : is_under(depth, 1, "nyu2_test") && depth.string().ends_with("_depth.png");
        },
    .image_for =
        [](const Path& depth, ImageSearch& /*search*/) {
          if (is_under(depth, 2, "nyu2_train")) return Path(depth).replace_extension(".jpg");
          const std::string name = depth;
          return Path(name.substr(0, name.rfind('_')) + "_colors.png");
        },
    .read =
        [](const Path& /*image*/, const Path& depth, const DataOptions& options, Sample& sample) {
          StoredDepth stored = read_stored_depth(depth);
          const double units = options.units_per_metre.value_or(stored.format.bytes == 1 ? 25.5 : 1000);
          sample.depth = to_metres(std::move(stored), units, depth);
          set_camera(sample, 640, 518.8579, {325.5824, 253.7362});
        },
    // Its lists' paths start above their own folder.
    .locate =
        [](const Path& root, const std::string& listed) {
          return listed.starts_with("data/nyu2_") ? root / ".." / listed : Path();
        }};

}  // namespace graphdepth::formats
