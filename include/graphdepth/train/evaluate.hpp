#pragma once

#include <functional>
#include <future>

#include "graphdepth/data/dataset.hpp"
#include "graphdepth/predictor.hpp"
#include "graphdepth/train/metrics.hpp"

namespace graphdepth {

/// Predicts every sample and scores it. `on_progress` hears how many are done.
inline DepthMetrics evaluate(const Predictor& predictor, const Dataset& data, const Protocol& protocol,
                             const std::function<void(Index)>& on_progress = {}) {
  const auto start_loading = [&](Index index) {
    return index < data.size() ? std::async(std::launch::async, &Dataset::load, &data, index) : std::future<Sample>();
  };
  DepthMetrics metrics;
  std::future<Sample> next = start_loading(0);
  for (Index done = 1; next.valid(); ++done) {
    const Sample sample = next.get();
    next = start_loading(done);
    // A model that takes no focal length does without a list's or EXIF's, but must refuse the caller's.
    const auto focal = predictor.lens().takes_focal() ? sample.focal : data.options().focal;
    metrics.merge(score_depth(predictor.predict(sample.image, {focal}).depth, sample.depth, protocol));
    if (on_progress) on_progress(done);
  }
  return metrics;
}

}  // namespace graphdepth
