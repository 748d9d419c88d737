#pragma once

#include <filesystem>
#include <format>
#include <graphdepth/calibrated_predictor.hpp>
#include <graphdepth/fusion/altitude.hpp>
#include <graphdepth/fusion/stream.hpp>
#include <graphdepth/viz/preview.hpp>
#include <optional>
#include <string>
#include <vector>

#include "camera_file.hpp"
#include "point_file.hpp"
#include "predict.hpp"

namespace graphdepth::cli {

struct FrameResult {
  DepthMap map;
  std::optional<PointReport> points{};
  std::optional<double> altitude{};  ///< A drone's, if it gave the map its scale.
  // Only in a sequence.
  std::optional<bool> is_cut{};
  std::optional<PreviewScales> scales{};
};

inline std::string describe_focal(const DepthMap& map) {
  if (!map.focal) return "";
  const char* source = map.focal_source == FocalSource::exif ? " from EXIF"
                       : map.focal_source == FocalSource::assumed
                           ? " assumed (set it with --focal, --focal-35mm or --fov)"
                           : "";
  return std::format("; focal length {:.0f} px{}", *map.focal, source);
}

/// Takes an image through what the options ask for: its camera, the earlier frames and its points.
class FramePredictor {
 public:
  FramePredictor(const PredictArguments& arguments, const Predictor& predictor)
      : arguments_(&arguments), predictor_(predictor) {
    predictor.lens().require_takes(arguments.size);
    if (arguments.focal) predictor.lens().require_takes_focal();
    if (!arguments.points.empty())
      require(exists(arguments.points), ErrorCode::io, "there is no file or folder ", arguments.points);
    if (arguments.camera_file.empty()) return;
    camera_ = read_camera_file(arguments.camera_file);
    camera_->roll_degrees = arguments.roll_degrees;
    calibrated_.emplace(predictor, *camera_);
  }

  const std::optional<Calibration>& camera() const { return camera_; }
  bool has_uncertainty() const { return predictor_.config().uncertainty; }

  /// `stem` names its file in a folder of points, and `source` is where it came from.
  FrameResult operator()(const Image& image, const std::filesystem::path& stem, const std::filesystem::path& source,
                         bool in_sequence) {
    const std::optional<std::filesystem::path> file = points_file(stem, source, in_sequence);
    const std::vector<DepthPoint> points =
        file ? read_points(*file, {image.height, image.width}, arguments_->units_per_metre) : std::vector<DepthPoint>();
    FrameResult result{calibrated_ ? calibrated_->predict(image, arguments_->size)
                                   : predictor_.predict(image, {.focal = arguments_->focal, .size = arguments_->size})};
    if (image.flight && correct_with_altitude(result.map, *image.flight)) result.altitude = image.flight->altitude;
    const PointOptions options{arguments_->trust_points};
    if (in_sequence) {
      const StreamReport report = stream_.update(result.map, image, points, options);
      result.is_cut = report.is_cut;
      if (!scales_) scales_ = PreviewScales::for_clip(result.map);
      result.scales = scales_;
      if (file) result.points = report.points;
    } else if (file) {
      result.points = correct_with_points(result.map, image, points, options);
      require(result.points->invalid < std::ssize(points), *file,
              " has no point with a positive depth on a surface within the image of ", image.width, "x", image.height);
    }
    return result;
  }

 private:
  /// In a sequence a frame may have none, and a single file is the first frame's.
  std::optional<std::filesystem::path> points_file(const std::filesystem::path& stem,
                                                   const std::filesystem::path& source, bool in_sequence) {
    const std::filesystem::path& given = arguments_->points;
    if (given.empty()) return std::nullopt;
    if (!is_directory(given))
      return std::exchange(is_first_, false) || !in_sequence ? std::optional(given) : std::nullopt;
    std::optional<std::filesystem::path> found = find_points(given, stem, source);
    require(found || in_sequence, given, " has no points named ", stem, " in CSV or a depth format");
    return found;
  }

  const PredictArguments* arguments_;
  Predictor predictor_;
  std::optional<Calibration> camera_;
  std::optional<CalibratedPredictor> calibrated_;
  DepthStream stream_;
  std::optional<PreviewScales> scales_;
  bool is_first_ = true;
};

}  // namespace graphdepth::cli
