#pragma once

#include <algorithm>
#include <functional>
#include <graphdepth/compile/program.hpp>
#include <graphdepth/models/graphdepth.hpp>
#include <graphdepth/util/median.hpp>
#include <graphdepth/util/stopwatch.hpp>
#include <vector>

namespace graphdepth::cli {

/// The first run makes plans and the second records a GPU's graph.
inline constexpr Index warm_up_runs = 2;

/// Milliseconds.
struct Timing {
  double min, median, max;
};

inline Timing time_runs(const Device& device, Index repeats, const std::function<void()>& run) {
  std::vector<double> times;
  for (Index i = -warm_up_runs; i < repeats; ++i) {
    const Stopwatch watch;
    run();
    device.backend().synchronize();
    if (i >= 0) times.push_back(1000 * watch.seconds());
  }
  return {std::ranges::min(times), detail::median_of(times), std::ranges::max(times)};
}

/// Packing releases the model's weights, so the model cannot be used afterwards.
inline Timing time_inference(const AnyGraphDepth& model, const Shape& input, Index repeats) {
  const auto forward = [&](const AnyTensor& image) {
    const auto [depth, log_scale] = model.config().camera_aware
                                        ? model.to_metres(model.predict_metric(image, model.unknown_cameras(image)))
                                        : model(image);
    return std::vector{depth, log_scale};
  };
  PackedWeightCache packed_weights{true};
  Program program(forward, input, model.device(), model.dtype(), packed_weights);
  Random random;
  program.input().copy_from(Tensor<float>::normal(input, random));
  return time_runs(model.device(), repeats, [&] { program.run(); });
}

}  // namespace graphdepth::cli
