#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "graphdepth/core/image.hpp"

namespace graphdepth {

/// Where one picture and its true depth are kept.
struct SampleFiles {
  std::filesystem::path image, depth;
  std::optional<double> focal{};  ///< In the picture's pixels.

  bool operator==(const SampleFiles&) const = default;
};

/// What a list or a folder holds.
struct Catalogue {
  std::vector<SampleFiles> samples;
  std::vector<std::filesystem::path> unpaired;  ///< Pictures with no depth, and depth with no picture.
};

struct Sample {
  Image image;
  Plane depth;                    ///< Metres, zero where missing. It covers the picture, at any resolution.
  std::optional<double> focal{};  ///< In the picture's pixels.
};

}  // namespace graphdepth
