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
  std::optional<double> focal{};  ///< In the image's pixels.
  std::string mask{};             ///< A file that is zero where the depth is not valid, or empty.

  bool operator==(const SampleFiles&) const = default;
};

/// What a list or a folder holds.
struct SampleIndex {
  std::vector<SampleFiles> samples;
  std::vector<std::filesystem::path> unpaired{};  ///< Images with no depth, and depth with no image.
  std::vector<std::string> unused_columns{};      ///< Of a list's header.
  Index in_other_splits = 0;                      ///< Samples that were left out for being in another split's folder.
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

  Size size() const { return {image.height, image.width}; }
};

}  // namespace graphdepth
