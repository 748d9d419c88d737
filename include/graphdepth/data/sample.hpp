#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "graphdepth/vision/camera.hpp"
#include "graphdepth/vision/image.hpp"

namespace graphdepth {

/// Where one image and its true depth are kept. Strings take a fifth of the memory of paths.
struct SampleFiles {
  std::string image, depth;
  std::optional<double> focal{};  ///< In the image's pixels.

  bool operator==(const SampleFiles&) const = default;
};

/// What a list or a folder holds.
struct SampleIndex {
  std::vector<SampleFiles> samples;
  std::vector<std::filesystem::path> unpaired;  ///< Images with no depth, and depth with no image.
};

/// Which half of a folder that holds both `train` and `test` (or `val`) is meant.
enum class SplitKind : std::uint8_t { training, testing };

struct DataOptions {
  std::filesystem::path root{};             ///< Where a list's paths start, or KITTI's raw images are.
  std::filesystem::path depth_root{};       ///< Where a list's depth paths start, if not from `root`.
  std::optional<double> units_per_metre{};  ///< Of the depth files; see `read_depth`.
  std::optional<double> focal{};            ///< In pixels. It overrides a list's column, then a calibration, then EXIF.
  std::optional<double> focal_baseline{};   ///< Pixels times metres, for disparity that comes with no calibration.
  double disparity_offset = 0;              ///< In pixels, with `focal_baseline`.
  SplitKind purpose = SplitKind::training;
};

/// A pinhole camera, in the pixels of one view.
struct Intrinsics {
  double fx = 0, fy = 0, cx = 0, cy = 0;
};

/// Of truth that came as disparity: depth = focal_baseline / (disparity + offset).
struct Stereo {
  double focal_baseline;
  double offset = 0;
  std::vector<bool> non_occluded{};  ///< For each pixel of the depth, whether both cameras see it; empty if unknown.
};

struct Sample {
  Image image;
  FloatImage depth;                        ///< Metres, zero where missing. It covers the image, at any resolution.
  std::optional<double> focal{};           ///< In the image's pixels.
  std::optional<Point> principal_point{};  ///< Else the image's centre.
  std::optional<Stereo> stereo{};
};

}  // namespace graphdepth
