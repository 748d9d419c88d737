#pragma once

#include <cmath>

#include "graphdepth/core/config.hpp"

// What joins the channels of a group, each of which has been summed over an image's pixels.
namespace graphdepth::kernels {

template <class Real>
struct GroupStatistics {
  Real mean, inverse_std;

  GRAPHDEPTH_HOST_DEVICE static GroupStatistics of(const Real* means, const Real* variances, Index channels,
                                                   double epsilon) {
    double mean = 0;
    for (Index c = 0; c < channels; ++c) mean += means[c];
    mean /= double(channels);
    double squares = 0;
    for (Index c = 0; c < channels; ++c) squares += variances[c] + (means[c] - mean) * (means[c] - mean);
    return {Real(mean), Real(1 / std::sqrt(squares / double(channels) + epsilon))};
  }
};

/// dx = dy * scale * inverse_std - offset - slope * (x - mean)
template <class Real>
struct GroupCorrection {
  Real offset, slope;

  GRAPHDEPTH_HOST_DEVICE static GroupCorrection of(const Real* scale, const Real* dscale, const Real* dshift,
                                                   Index channels, Index pixels, double inverse_std) {
    double shifts = 0;
    double scales = 0;
    for (Index c = 0; c < channels; ++c) {
      shifts += double(scale[c]) * dshift[c];
      scales += double(scale[c]) * dscale[c];
    }
    const double share = inverse_std / double(channels * pixels);
    return {Real(shifts * share), Real(scales * share * inverse_std)};
  }
};

}  // namespace graphdepth::kernels
