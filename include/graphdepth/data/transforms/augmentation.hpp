#pragma once

#include <array>
#include <numbers>

#include "graphdepth/core/error.hpp"
#include "graphdepth/core/random.hpp"

namespace graphdepth {

/// One draw of the augmentation. The default changes nothing.
struct AugmentParams {
  double zoom = 1;
  double down = 0.5, across = 0.5;  ///< Where the view lies in the room that the zoom leaves, from 0 to 1.
  double radians = 0;
  bool mirrored = false;
  double gamma = 1;
  std::array<double, 3> gain{1, 1, 1};  ///< Of red, green and blue.
  double border = 0;  ///< If the image had a blank border, one this many times as thick goes around the view.
  bool grey = false;
};

/// The limits of the random changes to training samples.
struct Augmentation {
  double max_zoom = 1.3;
  double max_degrees = 3;
  bool mirror = true;
  double gamma = 0.1, brightness = 0.25, colour = 0.1;  ///< Each factor lies within this much of 1.
  /// A predictor sees a camera's border, which upsets a network that never has. So some views get it back.
  double border_probability = 0.5;
  /// For a camera-aware model, some views are grey, strongly rolled, close-ups, blank, or have their camera withheld.
  bool vary_camera = true;

  static constexpr Augmentation none() { return {1, 0, false, 0, 0, 0, 0, false}; }

  AugmentParams draw(Random random) const {
    require(max_zoom >= 1, "the largest zoom must be at least 1, not ", max_zoom);
    const auto factor = [&](double spread) { return random.uniform(1 - spread, 1 + spread); };
    // A model leans towards its average zoom, and most images have none, so small zooms are the likeliest.
    const double strength = random.uniform();
    AugmentParams params{
        .zoom = 1 + (max_zoom - 1) * strength * strength, .down = random.uniform(), .across = random.uniform()};
    // Rotation softens an image, so half of them stay as sharp as the ones that a predictor sees.
    if (random.below(2) == 1) params.radians = random.uniform(-max_degrees, max_degrees) * std::numbers::pi / 180;
    params.mirrored = random.below(2) == 1 && mirror;
    params.gamma = factor(gamma);
    const double exposure = factor(brightness);
    for (double& gain : params.gain) gain = exposure * factor(colour);
    if (random.uniform() < border_probability) params.border = random.uniform(0.5, 1);
    return params;
  }
};

}  // namespace graphdepth
