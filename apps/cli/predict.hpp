#pragma once

#include <graphdepth/fusion/point_cloud.hpp>

#include "commands.hpp"

namespace graphdepth::cli {

struct PredictArguments {
  std::vector<std::filesystem::path> inputs;
  std::filesystem::path weights = default_weights, out = "out";
  std::vector<std::string> formats = {"preview"};
  std::optional<FocalLength> focal;
  std::filesystem::path camera_file;
  double roll_degrees = 0;
  InputSize size = InputSize::large;
  std::filesystem::path points;
  std::optional<double> units_per_metre;  ///< Of the points.
  CloudOptions cloud;
  bool trust_points = false, sequence = false, overwrite = false;
};

Report predict(const PredictArguments& arguments, const Compute& compute);

}  // namespace graphdepth::cli
