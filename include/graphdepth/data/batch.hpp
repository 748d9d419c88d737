#pragma once

#include <vector>

#include "graphdepth/data/sample.hpp"

namespace graphdepth {

/// One step's input, on the host.
struct Batch {
  std::vector<Index> samples;  ///< Positions in the data set.
  std::vector<float> image;    ///< [samples, height, width, 3]
  std::vector<float> target;   ///< [samples, height, width]; zero where there is none.
  Index valid_pixels = 0;
  std::vector<Camera> cameras{};  ///< Of each sample after its augmentation.
  Size input{};                   ///< If it is not the step's usual one.

  // Only for a camera-aware model.
  static constexpr Index conditions_per_sample = 8;
  std::vector<float> sky{};         ///< As `target`: 1 on sky, -1 elsewhere, 0 where that is not known.
  std::vector<float> conditions{};  ///< Each sample's `CameraEncoding`, whether it is metric, and its scale's error.

  Index size() const { return std::ssize(samples); }
};

}  // namespace graphdepth
