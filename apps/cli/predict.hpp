#pragma once

#include <graphdepth/vision/camera.hpp>

#include "commands.hpp"

namespace graphdepth::cli {

struct PredictArguments {
  std::vector<std::filesystem::path> inputs;
  std::filesystem::path weights = default_weights, out = "out";
  std::vector<std::string> formats = {"preview"};
  std::optional<FocalLength> focal;
  InputSize size = InputSize::large;
  bool overwrite = false;
};

Report predict(const PredictArguments& arguments, const Compute& compute);

}  // namespace graphdepth::cli
