#pragma once

#include <functional>
#include <future>
#include <optional>

#include "graphdepth/data/dataset.hpp"
#include "graphdepth/distributed/communicator.hpp"
#include "graphdepth/eval/metrics.hpp"
#include "graphdepth/fusion/points.hpp"
#include "graphdepth/predictor.hpp"

namespace graphdepth {

/// A model that takes no focal length does without a list's or EXIF's, but must refuse the caller's.
inline DepthMap predict_sample(const Predictor& predictor, const Sample& sample, const DataOptions& options,
                               InputSize size = InputSize::large) {
  if (!predictor.lens().takes_focal()) return predictor.predict(sample.image, {.focal = options.focal, .size = size});
  return predictor.predict(
      sample.image, {.focal = sample.camera.focal, .principal_point = sample.camera.principal_point, .size = size});
}

struct EvaluationOptions {
  InputSize size = InputSize::large;
  Index sample_points = 0;  ///< Of each image's truth, which correct its prediction.
};

/// Distinct pixels of the truth, drawn uniformly. The seed comes from the sample, so shards and subsets agree.
inline std::vector<DepthPoint> sample_points(const Sample& sample, double max_depth, Index count) {
  std::vector<DepthPoint> points = points_of(sample.depth, sample.size());
  std::erase_if(points, [&](const DepthPoint& point) { return point.depth >= max_depth; });
  count = std::min(count, std::ssize(points));
  Random random(points.size());
  for (Index i = 0; i < count; ++i) std::swap(points[i], points[i + random.below(std::ssize(points) - i)]);
  points.resize(count);
  return points;
}

/// Predicts every sample and scores it. `on_progress` gets the number done. A sample that cannot be read is an
/// error, unless `on_unreadable` takes it.
inline DepthMetrics evaluate(const Predictor& predictor, const Dataset& data, const Protocol& protocol,
                             const std::function<void(Index)>& on_progress = {},
                             const std::function<void(Index, const Error&)>& on_unreadable = {},
                             const EvaluationOptions& options = {}) {
  const auto start_loading = [&](Index index) {
    return index < data.size() ? std::async(std::launch::async, &Dataset::load, &data, index) : std::future<Sample>();
  };
  DepthMetrics metrics;
  std::future<Sample> next = start_loading(0);
  for (Index done = 1; next.valid(); ++done) {
    std::optional<Sample> loaded;
    try {
      loaded = next.get();
    } catch (const Error& error) {
      if (!on_unreadable) throw;
      on_unreadable(done - 1, error);
    }
    next = start_loading(done);
    if (!loaded) continue;
    const Sample& sample = *loaded;
    DepthMap map = predict_sample(predictor, sample, data.options(), options.size);
    if (options.sample_points > 0) {
      const auto points = sample_points(sample, protocol.max_depth, options.sample_points);
      correct_with_points(map, sample.image, points, {.trust_unit = true});
    }
    if (!predictor.config().uncertainty) map.uncertainty = {};
    metrics.merge(score_depth(map.depth, sample.depth, protocol, map.uncertainty, sample.stereo));
    if (on_progress) on_progress(done);
  }
  return metrics;
}

/// The samples that this rank scores.
inline Dataset shard(const Dataset& data, const Communicator& ranks) {
  std::vector<Index> indices;
  for (Index index = ranks.rank(); index < data.size(); index += ranks.size()) indices.push_back(index);
  return data.subset(std::move(indices));
}

inline DepthMetrics merged_over(Communicator& ranks, const DepthMetrics& own) {
  DepthMetrics all;
  for (const auto& [name, value, count] : DepthMetrics::fields()) {
    std::array<double, 2> sums{own.*value * double(own.*count), double(own.*count)};
    ranks.sum(sums);
    all.*value = sums[1] > 0 ? sums[0] / sums[1] : 0;
    all.*count = Index(sums[1]);
  }
  return all;
}

}  // namespace graphdepth
