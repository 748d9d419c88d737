#pragma once

#include <filesystem>
#include <graphdepth/vision/calibration.hpp>

namespace graphdepth::cli {

/// The YAML that OpenCV's `FileStorage` or ROS's camera calibration writes, or a `CameraInfo` message as ROS prints it.
Calibration read_camera_file(const std::filesystem::path& path);

}  // namespace graphdepth::cli
