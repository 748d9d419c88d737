#pragma once

#include <graphdepth/objects.hpp>
#include <set>

#include "console.hpp"
#include "objects.hpp"

namespace graphdepth::cli {

inline ObjectModel open_object_model(const std::filesystem::path& weights, const Device& device) {
  require(weights != default_object_weights || exists(weights), "there is no ", weights,
          " here; give a model with --weights, such as the one that `graphdepth objects train` writes");
  return load_object_model(weights, device);
}

inline void note_unknown_classes(const ObjectModel& model, std::span<const Scene> scenes) {
  std::set<std::string> unknown;
  for (const Scene& scene : scenes) {
    for (const Detection& object : scene.objects) {
      if (model.knows(object.label) || !unknown.insert(object.label).second || unknown.size() > 10) continue;
      note(scene.name, ", row ", object.row, ": the model does not know the class `", object.label,
           "`, so it guesses such objects' size; --depth-weights lets predict read them from a depth map");
    }
  }
}

}  // namespace graphdepth::cli
