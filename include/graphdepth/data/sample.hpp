#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "graphdepth/vision/camera.hpp"
#include "graphdepth/vision/image.hpp"

namespace graphdepth {

/// Where one image and its ground truth are kept. Strings take a fifth of the memory of paths.
struct SampleFiles {
  std::string image, depth;
  std::optional<double> focal{};           ///< In the image's pixels.
  std::string mask{};                      ///< A file that is zero where the depth is not valid, or empty.
  std::optional<double> focal_y{};         ///< If it is not `focal`.
  std::optional<Point> principal_point{};  ///< From the image's top left corner.
  std::string scene{};                     ///< Frames of one scene are sampled less often each.
  std::size_t source = 0;                  ///< In `SampleIndex::sources`, if there are any.

  bool operator==(const SampleFiles&) const = default;
};

/// One row of a table of sources: a list or a folder, and how to train on it.
struct Source {
  std::string name{};
  double weight = 1;       ///< How often it is drawn from, beside the others.
  bool is_metric = true;   ///< Else its depth is right only up to each image's scale.
  double scale_error = 0;  ///< An error of log scale that a camera-aware model is taught to expect on such images.
  std::optional<double> focal{}, units_per_metre{};  ///< As in `DataOptions`.
};

/// What a list or a folder holds.
struct SampleIndex {
  std::vector<SampleFiles> samples;
  std::vector<std::filesystem::path> unpaired{};  ///< Images with no depth, and depth with no image.
  std::vector<std::string> unused_columns{};      ///< Of a list's header.
  Index in_other_splits = 0;                      ///< Samples that were left out for being in another split's folder.
  std::vector<Source> sources{};                  ///< Of a table of sources.
};

/// Which part of a folder that is split into `train`, `val` and `test` is meant.
enum class SplitKind : std::uint8_t { training, validation, testing };

struct DataOptions {
  std::filesystem::path root{};             ///< Where a list's paths start, or KITTI's raw images are.
  std::filesystem::path depth_root{};       ///< Where a list's depth paths start, if not from `root`.
  std::optional<double> units_per_metre{};  ///< Of the depth files; see `read_depth`.
  std::optional<FocalLength> focal{};       ///< It overrides a list's column, then a calibration, then EXIF.
  std::optional<double> focal_baseline{};   ///< Pixels times metres, for disparity that comes with no calibration.
  double disparity_offset = 0;              ///< In pixels, with `focal_baseline`.
  SplitKind purpose = SplitKind::training;
};

/// Of ground truth that came as disparity: depth = focal_baseline / (disparity + offset).
struct Stereo {
  double focal_baseline;
  double offset = 0;
  std::vector<bool> non_occluded{};  ///< For each pixel of the depth, whether both cameras see it; empty if unknown.
};

struct Sample {
  Image image;
  FloatImage depth;  ///< Metres, zero where missing. It covers the image, at any resolution.
  Camera camera{{image.height, image.width}, image.exif_focal};
  std::optional<Stereo> stereo{};
  FloatImage sky{};  ///< Above zero on sky, at any resolution; empty if that is not known.

  Size size() const { return {image.height, image.width}; }
};

}  // namespace graphdepth
