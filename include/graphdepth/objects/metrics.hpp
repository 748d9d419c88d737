#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "graphdepth/objects/models/model.hpp"
#include "graphdepth/viz/box_plot.hpp"

namespace graphdepth {

/// One object that has a true distance.
struct ObjectOutcome {
  std::string label;
  std::optional<double> focal;
  double truth;
  ObjectDistance predicted;
};
using ObjectOutcomes = std::vector<ObjectOutcome>;

inline ObjectOutcomes outcomes_of(const ObjectModel& model, std::span<const Scene> scenes) {
  ObjectOutcomes outcomes;
  for (const Scene& scene : scenes) {
    const std::vector<ObjectDistance> distances = model.predict(scene);
    for (std::size_t i = 0; i < distances.size(); ++i) {
      const Detection& object = scene.objects[i];
      if (object.distance)
        outcomes.push_back({class_name(object.label), scene.camera.focal, *object.distance, distances[i]});
    }
  }
  return outcomes;
}

/// Means over objects.
struct ObjectMetrics {
  Index objects = 0;
  double mae = 0, abs_rel = 0, delta1 = 0, rmse = 0;
  double expected_mae = 0;  ///< What the uncertainties say that `mae` should be.
  BoxPlotStats errors;      ///< Absolute, in metres.

  explicit ObjectMetrics(const ObjectOutcomes& outcomes) : objects(std::ssize(outcomes)) {
    require(objects > 0, "no object has a true distance to score against");
    std::vector<double> sizes;
    for (const auto& [label, focal, truth, predicted] : outcomes) {
      const double error = sizes.emplace_back(std::abs(predicted.metres - truth));
      mae += error;
      abs_rel += error / truth;
      delta1 += double(std::max(predicted.metres / truth, truth / predicted.metres) < 1.25);
      rmse += error * error;
      expected_mae += predicted.uncertainty;
    }
    for (double* sum : {&mae, &abs_rel, &delta1, &rmse, &expected_mae}) *sum /= double(objects);
    rmse = std::sqrt(rmse);
    errors = BoxPlotStats::of(std::move(sizes));
  }
};

/// Named groups, in order. None is empty.
using OutcomeGroups = std::vector<std::pair<std::string, ObjectOutcomes>>;

inline OutcomeGroups by_class(const ObjectOutcomes& outcomes) {
  std::map<std::string, ObjectOutcomes> groups;
  for (const ObjectOutcome& outcome : outcomes) groups[outcome.label].push_back(outcome);
  return {groups.begin(), groups.end()};
}

inline OutcomeGroups by_range(const ObjectOutcomes& outcomes) {
  const std::vector<double> starts = {0, 2, 5, 10, 20, 40, 80};
  OutcomeGroups groups;
  for (std::size_t i = 0; i + 1 < starts.size(); ++i) groups.push_back({text(starts[i], "-", starts[i + 1], " m"), {}});
  groups.push_back({text("over ", starts.back(), " m"), {}});
  for (const ObjectOutcome& outcome : outcomes) {
    groups[std::upper_bound(starts.begin() + 1, starts.end(), outcome.truth) - starts.begin() - 1].second.push_back(
        outcome);
  }
  std::erase_if(groups, [](const auto& group) { return group.second.empty(); });
  return groups;
}

/// Lenses within a tenth of each other count as one.
inline OutcomeGroups by_focal_length(ObjectOutcomes outcomes) {
  std::ranges::sort(outcomes, {}, &ObjectOutcome::focal);
  OutcomeGroups groups;
  double shortest = -1;
  for (const ObjectOutcome& outcome : outcomes) {
    const double focal = outcome.focal.value_or(0);
    if (focal > 1.1 * shortest) {
      shortest = focal;
      groups.emplace_back();
    }
    const std::string longest = std::lround(focal) > std::lround(shortest) ? text("-", std::lround(focal)) : "";
    groups.back().first = outcome.focal ? text(std::lround(shortest), longest, " px") : "unknown";
    groups.back().second.push_back(outcome);
  }
  return groups;
}

}  // namespace graphdepth
