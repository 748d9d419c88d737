#pragma once

#include <cmath>

#include "graphdepth/core/scalar.hpp"

namespace graphdepth::kernels {

/// GraphDepth's loss around one pixel of a batch of maps. Pixel (y, x) of its image is at index `at`.
template <class Real>
struct RegressionLossPixels {
  const Real* prediction;
  const Real* log_scale;
  const Real* target;
  Index height, width;
  Real absolute, gradient, uncertainty;

  struct Derivatives {
    Real prediction, log_scale;
  };

  GRAPHDEPTH_HOST_DEVICE bool valid(Index at) const { return is_finite(target[at]) && target[at] > 0; }

  /// The terms of a valid pixel, with its differences to the right and below.
  GRAPHDEPTH_HOST_DEVICE Real loss(Index at, Index y, Index x) const {
    const Real size = std::fabs(error(at));
    const Real steps = std::fabs(step(at, 1, x + 1 < width)) + std::fabs(step(at, width, y + 1 < height));
    return absolute * size + gradient * steps + uncertainty * (size * std::exp(-log_scale[at]) + log_scale[at]);
  }

  /// The derivatives of the summed loss by this pixel's two predictions.
  GRAPHDEPTH_HOST_DEVICE Derivatives derivatives(Index at, Index y, Index x) const {
    if (!valid(at)) return {0, 0};
    const Real precision = std::exp(-log_scale[at]);
    const Real steps = sign(step(at, -1, x > 0)) + sign(step(at, 1, x + 1 < width)) + sign(step(at, -width, y > 0)) +
                       sign(step(at, width, y + 1 < height));
    return {sign(error(at)) * (absolute + uncertainty * precision) + gradient * steps,
            uncertainty * (1 - std::fabs(error(at)) * precision)};
  }

 private:
  GRAPHDEPTH_HOST_DEVICE static Real sign(Real value) { return Real(int{value > 0} - int{value < 0}); }
  GRAPHDEPTH_HOST_DEVICE Real error(Index at) const { return prediction[at] - target[at]; }
  GRAPHDEPTH_HOST_DEVICE Real step(Index at, Index to, bool inside) const {
    return inside && valid(at + to) ? error(at) - error(at + to) : 0;
  }
};

}  // namespace graphdepth::kernels
