#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <tuple>
#include <vector>

#include "graphdepth/objects/scene.hpp"

namespace graphdepth {

/// Each scene's fold, from 0 to `folds` - 1. Scenes of one recording show the same objects, so they stay together;
/// scenes that name none are cut into runs. With too few recordings the last folds are empty.
inline std::vector<Index> scene_folds(std::span<const Scene> scenes, Index folds) {
  require(folds >= 2, "cross-validation needs at least 2 folds, not ", folds);
  std::vector<Index> order(scenes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(
      order, [&](Index a, Index b) { return std::tie(scenes[a].recording, a) < std::tie(scenes[b].recording, b); });
  std::vector<Index> fold_of(scenes.size());
  Index fold = 0;
  for (Index i = 0; i < std::ssize(order); ++i) {
    const std::string& recording = scenes[order[i]].recording;
    const bool goes_on = i > 0 && !recording.empty() && recording == scenes[order[i - 1]].recording;
    if (!goes_on && i * folds >= (fold + 1) * std::ssize(order)) ++fold;
    fold_of[order[i]] = fold;
  }
  return fold_of;
}

}  // namespace graphdepth
