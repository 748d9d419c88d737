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

  Index size() const { return std::ssize(samples); }
};

}  // namespace graphdepth
