#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "graphdepth/vision/camera.hpp"

namespace graphdepth {

/// What a YOLO data set says about its labels, in data.yaml or classes.txt.
struct YoloDataset {
  std::map<Index, std::string> names{};
  Index keypoint_values = 0;     ///< The product of `kpt_shape`: the numbers that follow each box of a pose data set.
  std::filesystem::path root{};  ///< The `path` of data.yaml, as it is written.
};

/// What the files of boxes may leave out. A focal length or a principal point that is given overrides them.
struct SceneOptions {
  /// Ultralytics' own threshold for predicting. Its validation keeps boxes down to 0.001, which are mostly not objects.
  static constexpr double default_min_score = 0.25;

  std::filesystem::path split{};        ///< The names of the images to read, one to a line.
  std::filesystem::path photos{};       ///< An image, or the folder that holds them; else they lie by the boxes.
  std::filesystem::path names{};        ///< The names of class numbers, or the data set of a list of COCO results.
  std::filesystem::path calibration{};  ///< KITTI's, for every image.
  std::optional<FocalLength> focal{};
  std::optional<Point> principal_point{};
  std::optional<Size> picture{};
  std::optional<double> min_score{};  ///< Boxes with a lower score are left out.
  std::optional<bool> track_ids{};    ///< Whether a YOLO polygon's last `1` is a track id, if the files do not show it.

  /// The headers have no YAML parser, so data.yaml is read only through this.
  std::function<YoloDataset(const std::filesystem::path&)> read_yaml{};
  /// If set, a bad box or image is passed here and left out, and the others are read. Otherwise it is thrown.
  std::function<void(const Error&)> on_error{};
};

}  // namespace graphdepth
