#pragma once

#include <graphdepth/objects.hpp>
#include <set>

#include "console.hpp"
#include "flag_names.hpp"
#include "object_yaml.hpp"
#include "objects.hpp"

namespace graphdepth::cli {

inline ObjectModel open_object_model(const std::filesystem::path& weights, const Device& device) {
  require(weights != default_object_weights || exists(weights), ErrorCode::io, "there is no ", weights,
          " here; give a model with --weights, such as the one that `graphdepth objects train` writes");
  return load_object_model(weights, device);
}

struct BoxInput {
  std::vector<Scene> scenes;
  Json skipped;  ///< How many boxes were left out, by cause.
};

/// Says which boxes were left out. Without `on_error`, a bad box or image stops the command.
inline BoxInput read_boxes(const ObjectArguments& arguments, std::function<void(const Error&)> on_error = {}) {
  constexpr Index max_notes = 10;
  SceneOptions options = arguments.scenes;
  options.read_yaml = read_yolo_yaml;
  options.on_error = std::move(on_error);
  std::vector<Scene> scenes = read_scenes(arguments.data, options);
  Index empty = 0;
  Index low_scores = 0;
  for (const Scene& scene : scenes) {
    for (const std::string& warning : scene.warnings) note(scene.name, ": ", with_flag_names(warning));
    low_scores += scene.low_score_boxes;
    for (const Index row : scene.empty_box_rows) {
      if (++empty <= max_notes) note(scene.name, ", row ", row, ": the box is empty, and is left out");
    }
  }
  if (empty > max_notes) note("Left out ", empty, " empty boxes in all");
  if (low_scores > 0) {
    note("Left out ", counted(low_scores, "detection"), " with a score under ",
         options.min_score.value_or(SceneOptions::default_min_score), " (--min-score)");
  }
  return {std::move(scenes), {{"empty_boxes", empty}, {"low_scores", low_scores}}};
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
