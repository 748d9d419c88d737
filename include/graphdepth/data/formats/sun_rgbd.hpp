#pragma once

#include <utility>

#include "graphdepth/data/formats/format.hpp"

namespace graphdepth::formats {

/// SUN RGB-D (Song et al., 2015): a folder for each frame, with one file in each of image/, depth/ and the hole-filled
/// depth_bfx/, beside intrinsics.txt and scene.txt.
inline constexpr DatasetFormat sun_rgbd{
    .name = "SUN RGB-D",
    .holds =
        [](const Path& depth) {
          return (is_under(depth, 1, "depth") || is_under(depth, 1, "depth_bfx")) &&
                 is_present(above(depth, 2) / "scene.txt") && is_present(above(depth, 2) / "intrinsics.txt");
        },
    .image_for =
        [](const Path& depth, ImageSearch& search) {
          if (is_under(depth, 1, "depth_bfx")) return Path();
          const std::vector<Path>& images = search.images_in(above(depth, 2) / "image");
          return images.size() == 1 ? images[0] : counterpart(depth, 1, "image", ".jpg");
        },
    .read =
        [](const Path& /*image*/, const Path& depth, const DataOptions& options, Sample& sample) {
          if (options.units_per_metre != rotated_units_per_metre) require_own_unit(depth, options);
          StoredDepth stored = read_stored_depth(depth);
          require(stored.format.is_uint16(), ErrorCode::invalid_file, depth,
                  " is not a 16-bit PNG, as SUN RGB-D's depth is; download it again");
          undo_bit_rotation(stored);
          sample.depth = to_metres(std::move(stored), 1000, depth);
          const Calibration calibration(above(depth, 2) / "intrinsics.txt");
          const auto matrix = calibration.tokens(9);
          calibration.set_camera(sample, matrix[0], matrix[2], matrix[5]);
        }};

}  // namespace graphdepth::formats
