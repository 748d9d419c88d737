#pragma once

#include <graphdepth/objects/readers/scenes.hpp>
#include <graphdepth/objects/trainer.hpp>

#include "commands.hpp"

// `graphdepth objects train|eval|predict`.
namespace graphdepth::cli {

inline constexpr const char* default_object_weights = "weights/objects-road.safetensors";

struct ObjectArguments {
  std::string action;  ///< train, eval or predict
  std::filesystem::path data, weights = default_object_weights, out;
  SceneOptions scenes;
  ObjectRecipe recipe;
  bool overwrite = false;

  std::optional<Index> folds;
  std::optional<double> zoom;
  std::vector<std::string> classes;
  std::filesystem::path plot;

  std::vector<std::string> formats = {"csv", "preview"};
  std::filesystem::path depth_weights;
  bool all_from_depth = false;
};

Report predict_objects(const ObjectArguments& arguments, const Compute& compute);
Report objects(const ObjectArguments& arguments, const Compute& compute);

}  // namespace graphdepth::cli
