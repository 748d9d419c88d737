#pragma once

#include "graphdepth/core/config.hpp"

namespace graphdepth::kernels {

/// The two inputs that an output of a bilinear resize blends along one axis. At an edge they are the same input.
template <class Real>
struct LerpTaps {
  Index low, high;
  Real fraction;  ///< The weight of `high`.

  /// Integer arithmetic keeps the position exact, however long the axis is.
  GRAPHDEPTH_HOST_DEVICE static LerpTaps of(Index output, Index inputs, Index outputs, bool align_corners = false) {
    const Index unit = align_corners ? outputs - 1 : 2 * outputs;
    const Index scaled =
        align_corners ? output * (inputs - 1) : (2 * output + 1) * inputs - outputs;  // the position, in units
    if (scaled <= 0) return {0, 0, 0};
    const Index low = scaled / unit;
    if (low + 1 >= inputs) return {low, low, 0};
    return {low, low + 1, Real(scaled % unit) / Real(unit)};
  }

  GRAPHDEPTH_HOST_DEVICE Real weight_of(Index input) const {
    return input == low ? 1 - fraction : input == high ? fraction : 0;
  }
};

struct Span {
  Index begin, end;
};

/// Covers every output of a bilinear resize that reads `input`.
GRAPHDEPTH_HOST_DEVICE inline Span blended_into(Index input, Index inputs, Index outputs, bool align_corners) {
  if (align_corners) {
    if (inputs == 1) return {0, outputs};
    const Index last = (input + 1) * (outputs - 1) / (inputs - 1);
    return {input == 0 ? 0 : (input - 1) * (outputs - 1) / (inputs - 1), last < outputs ? last + 1 : outputs};
  }
  const Index begin = input == 0 ? 0 : ((2 * input - 1) * outputs + inputs) / (2 * inputs);
  const Index end = ((2 * input + 3) * outputs + inputs - 1) / (2 * inputs);
  return {begin, end < outputs ? end : outputs};
}

/// An anti-aliasing triangle filter along one axis. Divide its weights by their sum.
struct TriangleFilter {
  Span inputs;
  double centre, radius;

  /// For `output` of `outputs` that together show `extent` pixels from `origin` on, of an axis with `size` pixels.
  GRAPHDEPTH_HOST_DEVICE static TriangleFilter of(Index output, Index outputs, double origin, double extent,
                                                  Index size) {
    const double step = extent / double(outputs);
    const double centre = origin + (double(output) + 0.5) * step;
    const double radius = step > 1 ? step : 1;
    const double border = centre + 0.5;  // an input counts if its own centre is within the radius
    const auto begin = Index(border - radius);
    const auto end = Index(border + radius);
    return {{begin > 0 ? begin : 0, end < size ? end : size}, centre, radius};
  }

  /// From the centre, in radii.
  GRAPHDEPTH_HOST_DEVICE float offset_of(Index input) const { return float((double(input) + 0.5 - centre) / radius); }
  GRAPHDEPTH_HOST_DEVICE float weight_of(Index input) const { return weight_at(offset_of(input)); }

  GRAPHDEPTH_HOST_DEVICE static float weight_at(float apart) {
    const float weight = 1 - (apart < 0 ? -apart : apart);
    return weight > 0 ? weight : 0;
  }
};

}  // namespace graphdepth::kernels
