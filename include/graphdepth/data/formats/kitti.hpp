#pragma once

#include <string>

#include "graphdepth/data/formats/format.hpp"

/// KITTI's depth from LiDAR (Uhrig et al., 2017).
namespace graphdepth::formats {

inline constexpr double kitti_units_per_metre = 256;

/// {train,val}/<date>_drive_<n>_sync/proj_depth/groundtruth/image_0<c>/<frame>.png. Its images are in the raw set,
/// under <date>/<drive>/image_0<c>/data, beside <date>/calib_cam_to_cam.txt.
inline constexpr DatasetFormat kitti{
    .name = "KITTI",
    .holds = [](const Path& depth) { return is_under(depth, 2, "groundtruth") && is_under(depth, 3, "proj_depth"); },
    .image_for =
        [](const Path& depth, ImageSearch& search) {
          const std::string drive = above(depth, 4).filename();
          const Path frame = above(depth, 1).filename() / "data" / depth.filename();
          if (is_present(above(depth, 4) / frame)) return above(depth, 4) / frame;
          return (search.root().empty() ? above(depth, 6) : search.root()) / drive.substr(0, 10) / drive / frame;
        },
    .read =
        [](const Path& image, const Path& depth, const DataOptions& options, Sample& sample) {
          sample.depth = read_depth(depth, options.units_per_metre.value_or(kitti_units_per_metre));
          const Path path = above(image, 4) / "calib_cam_to_cam.txt";
          if (!is_present(path)) return;
          const Calibration calibration(path);
          const auto matrix = calibration.line_with(is_under(depth, 1, "image_03") ? "P_rect_03" : "P_rect_02", 0, 13);
          calibration.set_camera(sample, matrix[1], matrix[3], matrix[7]);
        },
    // BTS's lists leave out `train` or `val`.
    .locate =
        [](const Path& root, const std::string& listed) {
          if (!listed.contains("/proj_depth/")) return Path();
          return root / (is_present(root / "train" / listed) ? "train" : "val") / listed;
        }};

/// val_selection_cropped/{image,groundtruth_depth,intrinsics}, whose files repeat their folder's name.
inline constexpr DatasetFormat kitti_selection{
    .name = "KITTI",
    .holds =
        [](const Path& depth) {
          return is_under(depth, 1, "groundtruth_depth") && depth.stem().native().contains("_drive_");
        },
    .image_for =
        [](const Path& depth, ImageSearch& /*search*/) {
          constexpr std::string_view folder = "groundtruth_depth";
          const Path same_name = counterpart(depth, 1, "image", ".png");
          std::string name = depth.filename();
          if (const auto at = name.find(folder); at != std::string::npos && !is_present(same_name)) {
            name.replace(at, folder.size(), "image");
          }
          return above(same_name, 1) / name;
        },
    .read =
        [](const Path& image, const Path& depth, const DataOptions& options, Sample& sample) {
          sample.depth = read_depth(depth, options.units_per_metre.value_or(kitti_units_per_metre));
          const Path path = counterpart(image, 1, "intrinsics", ".txt");
          if (!is_present(path)) return;
          const Calibration calibration(path);
          const auto matrix = calibration.tokens(9);
          calibration.set_camera(sample, matrix[0], matrix[2], matrix[5]);
        }};

}  // namespace graphdepth::formats
