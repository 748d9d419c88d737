#pragma once

#include <filesystem>
#include <graphdepth/predictor.hpp>

#include "ablations.hpp"
#include "commands.hpp"
#include "console.hpp"

namespace graphdepth::cli {

inline AnyGraphDepth load_model(const Safetensors& file, const GraphDepthConfig& config, const Compute& compute) {
  AnyGraphDepth model(config, {.device = compute.device, .type = compute.precision, .random_weights = false});
  load_weights(model, file);
  return model;
}

/// `input` replaces the size that the model was trained at.
inline Predictor load_predictor(const std::filesystem::path& weights, const Compute& compute,
                                std::optional<Size> input = {}) {
  require(weights != default_weights || exists(weights), "there is no ", weights,
          " here; give a model with --weights, such as the model.safetensors that `graphdepth train` writes");
  const Safetensors file = Safetensors::open(weights);
  auto [config, lens] = describe(file, known_blocks);
  if (config.block == nullptr && !input) return Predictor(file, {compute.device, compute.precision});
  return {load_model(file, config, compute), lens.with_input(input.value_or(lens.input))};
}

}  // namespace graphdepth::cli
