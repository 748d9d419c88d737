#pragma once

#include <cmath>

#include "graphdepth/data/formats/format.hpp"

namespace graphdepth::formats {

/// ScanNet (Dai et al., 2017) as its exporter writes it: <scene>/{color/<n>.jpg,depth/<n>.png} in millimetres, and a
/// 4x4 matrix in intrinsic/intrinsic_color.txt.
inline constexpr DatasetFormat scannet{
    .name = "ScanNet",
    .holds =
        [](const Path& depth) {
          return is_under(depth, 1, "depth") && is_present(above(depth, 2) / "intrinsic/intrinsic_color.txt");
        },
    .read =
        [](const Path& /*image*/, const Path& depth, const DataOptions& options, Sample& sample) {
          sample.depth = read_depth(depth, options.units_per_metre);
          const Calibration calibration(above(depth, 2) / "intrinsic/intrinsic_color.txt");
          const auto matrix = calibration.tokens(16);
          // The exporter can resize the images, and leaves the matrix alone. Its principal point gives the old width.
          const double scale = double(sample.image.width) / (2 * calibration.number(matrix[2]));
          calibration.set_camera(sample, matrix[0], matrix[2], matrix[6], std::abs(scale - 1) < 0.1 ? 1 : scale);
        },
    .unit_is_known = false};

}  // namespace graphdepth::formats
