#pragma once

#include <format>
#include <graphdepth/eval/by_source.hpp>
#include <graphdepth/train/history.hpp>
#include <string>
#include <vector>

#include "commands.hpp"

namespace graphdepth::cli {

inline std::string scores_text(const DepthMetrics& scores) {
  return std::format(
      "delta1 {:.3f}, abs_rel {:.3f}, rmse {:.3f} m{}", scores.delta1, scores.abs_rel, scores.rmse,
      scores.stereo_images > 0 ? std::format(", bad2 {:.3f}, mae {:.3f} m", scores.bad2, scores.mae) : "");
}

inline std::string sources_text(const std::vector<SourceMetrics>& sources) {
  std::string lines;
  for (const auto& [source, scores] : sources) {
    lines += std::format("  {}: {}{}\n", source, scores_text(scores),
                         scores.uncertain_images > 0 ? std::format(", coverage90 {:.2f}", scores.coverage90) : "");
  }
  return lines;
}

inline Json sources_json(const std::vector<SourceMetrics>& sources) {
  Json all = Json::object();
  for (const auto& [source, scores] : sources) all[source] = scores_json(scores);
  return all;
}

}  // namespace graphdepth::cli
