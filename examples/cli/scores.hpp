#pragma once

#include <graphdepth/train/metrics.hpp>

#include "commands.hpp"

namespace graphdepth::cli {

inline Json scores_json(const DepthMetrics& metrics) {
  Json scores;
  for (const auto& [name, value] : DepthMetrics::fields()) scores[name] = metrics.*value;
  scores["images"] = metrics.images;
  return scores;
}

}  // namespace graphdepth::cli
