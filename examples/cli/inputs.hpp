#pragma once

#include <filesystem>
#include <graphdepth/predictor.hpp>

#include "commands.hpp"
#include "console.hpp"

namespace graphdepth::cli {

inline Predictor load_predictor(const std::filesystem::path& weights, const Compute& compute) {
  require(weights != default_weights || exists(weights), "there is no ", weights,
          " here; give a model with --weights, such as the model.safetensors that `graphdepth train` writes");
  return Predictor::load(weights, {compute.device, compute.precision});
}

inline Dataset open_data(const std::filesystem::path& path, const DataOptions& options) {
  Dataset data = Dataset::open(path, options);
  if (!data.unpaired().empty()) {
    note("Left out of ", path, " for want of a partner: ", counted(std::ssize(data.unpaired()), "file"), ", such as ",
         data.unpaired().front());
  }
  return data;
}

}  // namespace graphdepth::cli
