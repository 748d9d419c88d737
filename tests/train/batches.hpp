#pragma once

#include <cmath>
#include <vector>

#include "graphdepth/tensor/reductions.hpp"
#include "graphdepth/train/step.hpp"
#include "support/shipped_files.hpp"

namespace graphdepth::testing {

inline constexpr Size batch_input{36, 48};

/// Noise with sloping depth. Each sample depends on its number alone, and has depth on about its fraction of the
/// pixels.
inline Batch batch_of(const std::vector<Index>& samples, const std::vector<double>& valid_fractions,
                      double nearest = 1) {
  Batch batch{samples, {}, {}};
  for (std::size_t i = 0; i < samples.size(); ++i) {
    Random random(samples[i]);
    for (Index pixel = 0; pixel < batch_input.height * batch_input.width; ++pixel) {
      for (int channel = 0; channel < 3; ++channel) batch.image.push_back(float(random.normal()));
      const bool valid = random.uniform() < valid_fractions[i];
      batch.target.push_back(valid ? float(nearest + 3 * double(pixel) / batch_input.area()) : 0);
      batch.valid_pixels += Index{valid};
    }
  }
  return batch;
}

using GradientList = std::vector<AnyTensor>;

/// Of one step of a model that is in training mode.
inline GradientList gradients_of(const AnyGraphDepth& model, const Batch& batch, const StepOptions& options = {}) {
  Adam unused({model.parameters().back()});
  TrainingStep(model, unused, batch_input, options).differentiate(batch);
  GradientList gradients;
  for (const Parameter& weight : model.parameters()) {
    gradients.push_back(weight.value.gradient());
    weight.value.clear_gradient();
  }
  return gradients;
}

/// The largest relative L2 distance of any tensor, or NaN.
inline double worst_distance(const GradientList& got, const GradientList& expected) {
  const auto squares = [](const AnyTensor& x) { return cast<double>(sum(x * x)).item(); };
  double worst = 0;
  for (std::size_t i = 0; i < expected.size() && !is_nan(worst); ++i) {
    const double distance = std::sqrt(squares(got.at(i) - expected[i]) / (squares(expected[i]) + 1e-300));
    if (!(distance <= worst)) worst = distance;
  }
  return worst;
}

/// Each sample's gradient is then its own, whatever else is in its batch.
inline AnyGraphDepth model_with_frozen_norms(DType type = DType::float64) {
  AnyGraphDepth model({.encoder = Encoder::resnet18}, {.type = type});
  model.train();
  model.freeze_norms();
  return model;
}

}  // namespace graphdepth::testing
