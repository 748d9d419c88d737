#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace graphdepth::cli {

/// The library's messages name options as C++ does. This puts the program's flags in their place.
inline std::string with_flag_names(std::string message) {
  // A name comes before any other that it starts with.
  constexpr std::pair<std::string_view, std::string_view> flags[] = {
      {"Recipe::encoder_weights", "--encoder-weights"},
      {"Recipe::starting_weights", "--weights"},
      {"Recipe::deepen", "--deepen"},
      {"Recipe::epochs", "--epochs"},
      {"Recipe::steps", "--steps"},
      {"GraphDepthConfig::max_depth", "--max-depth"},
      {"RunOptions::resume", "--resume"},
      {"RunOptions::folder", "--out"},
      {"SceneOptions::photos", "--photos"},
      {"SceneOptions::picture", "--picture-size"},
      {"SceneOptions::names", "--names"},
      {"DataOptions::focal_baseline", "--focal-baseline"},
      {"DataOptions::disparity_offset", "--disparity-offset"},
      {"DataOptions::units_per_metre", "--depth-scale"},
      {"DataOptions::root", "--data-root"},
      {"DataOptions::depth_root", "--depth-root"},
      {"DataOptions::focal", "--focal"},
      {"SceneOptions::focal", "--focal"},
      {"SceneOptions::min_score", "--min-score"},
      {"SceneOptions::track_ids", "--track-ids"},
      {"SceneOptions::split", "--split"},
      {"PredictOptions::size", "--size"},
      {"PointOptions::trust_unit", "--trust-depth"},
      {"LensRule::rays", "--lens rays"},
      {"Recipe::trust_depth", "--trust-depth"},
      {"Recipe::keep_best", "--keep-best"},
      {"RunOptions::overwrite", "--overwrite"},
      {"FocalLength::from_35mm", "--focal-35mm"},
      {"FocalLength::from_fov", "--fov"},
      {"OutputOptions::overwrite", "--overwrite"},
  };
  for (const auto& [name, flag] : flags) {
    for (auto at = message.find(name); at != std::string::npos; at = message.find(name, at))
      message.replace(at, name.size(), flag);
  }
  return message;
}

}  // namespace graphdepth::cli
