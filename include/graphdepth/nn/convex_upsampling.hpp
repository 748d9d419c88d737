#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "graphdepth/nn/convolution.hpp"
#include "graphdepth/tensor/elementwise.hpp"
#include "graphdepth/tensor/layout.hpp"
#include "graphdepth/tensor/reductions.hpp"

namespace graphdepth {

/// Upsamples four times, making each fine pixel a learned convex combination of the 3x3 coarse ones around it (Teed and
/// Deng, 2020). The weights see the image, so an edge can fall between any two pixels. It starts nearly bilinear.
class ConvexUpsampling {
 public:
  static constexpr Index factor = 4, taps = 9, cell = factor * factor;

  [[gnu::cold]] ConvexUpsampling(const Scope& scope, Index channels)
      : from_features_(scope / "features", channels, hidden, {.size = 3, .padding = 1}),
        from_image_(scope / "image", 3, hidden, {.size = 2 * factor, .stride = factor, .padding = factor / 2}),
        weight_(scope.constant("out.weight", {taps * cell, hidden}, 0)),
        bilinear_(Tensor<float>::generate({taps * cell}, bilinear_logit, scope.device())) {}

  /// One [batch, 4 height, 4 width, 1] map for each channel of `x`. `features` has x's size, and `image` the result's.
  [[gnu::cold]] std::vector<AnyTensor> operator()(const AnyTensor& x, const AnyTensor& features,
                                                  const AnyTensor& image) const {
    const AnyTensor logits = conv2d(relu(from_features_(features) + from_image_(image)),
                                    reshape(weight_, {taps * cell, 1, 1, hidden}), cast(bilinear_, weight_.dtype()));
    const AnyTensor weights = exp(clamp(cast(reshape(logits, {-1, taps, cell}), x.dtype()), -30, 30));
    const AnyTensor total = sum(weights, {1});
    const AnyTensor around = neighbourhoods(x);
    std::vector<AnyTensor> maps;
    for (Index channel = 0; channel < x.dim(3); ++channel) {
      const AnyTensor cells = sum(weights * slice(around, 2, channel, channel + 1), {1}) / total;
      const AnyTensor rows = permute(reshape(cells, {-1, x.dim(2), factor, factor}), {0, 2, 1, 3});
      maps.push_back(reshape(rows, {x.dim(0), factor * x.dim(1), factor * x.dim(2), 1}));
    }
    return maps;
  }

 private:
  static constexpr Index hidden = 48;

  /// Every tap keeps a little weight, so that it has a gradient.
  static float bilinear_logit(Index i) {
    const auto along = [](Index tap, Index pixel) {
      return std::max(0.0, 1 - std::abs(double(tap - 1) - (double(pixel) + 0.5) / factor + 0.5));
    };
    return float(std::log(along(i / cell / 3, i % cell / factor) * along(i / cell % 3, i % factor) + 0.005));
  }

  /// [pixels, taps, channels], with the edges repeated.
  [[gnu::cold]] static AnyTensor neighbourhoods(AnyTensor x) {
    const Shape shape = x.shape();
    for (const Index axis : {1, 2})
      x = concat({slice(x, axis, 0, 1), x, slice(x, axis, shape[axis] - 1, shape[axis])}, axis);
    std::vector<AnyTensor> shifted(taps);
    for (Index tap = 0; tap < taps; ++tap)
      shifted[tap] = slice(slice(x, 1, tap / 3, tap / 3 + shape[1]), 2, tap % 3, tap % 3 + shape[2]);
    return reshape(concat(shifted, 3), {-1, taps, shape[3]});
  }

  Conv2d from_features_, from_image_;
  AnyTensor weight_, bilinear_;
};

}  // namespace graphdepth
