#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "graphdepth/data/transforms/augmentation.hpp"
#include "graphdepth/ops/pixel_format.hpp"
#include "graphdepth/vision/geometry.hpp"

// From resized RGB to a network's input.
namespace graphdepth::detail {

/// The colour at (y, x) from the corner of `rgb`. Beyond the edge it is the edge's.
inline std::array<float, 3> bilinear_colour(const float* rgb, Size size, double y, double x) {
  const double row = std::clamp(y - 0.5, 0.0, double(size.height - 1));
  const double column = std::clamp(x - 0.5, 0.0, double(size.width - 1));
  const auto down = float(row - double(Index(row)));
  const auto across = float(column - double(Index(column)));
  const float* above = rgb + (Index(row) * size.width + Index(column)) * 3;
  if (down == 0 && across == 0) return {above[0], above[1], above[2]};
  const float* below = above + (down > 0 ? size.width * 3 : 0);
  const Index next = across > 0 ? 3 : 0;
  std::array<float, 3> colour{};
  for (Index channel = 0; channel < 3; ++channel) {
    const float upper = above[channel] + across * (above[channel + next] - above[channel]);
    const float lower = below[channel] + across * (below[channel + next] - below[channel]);
    colour[channel] = upper + down * (lower - upper);
  }
  return colour;
}

/// Gamma, gain and the network's normalisation of one channel as a table, since a power per pixel would be most of the
/// loader's work.
class ToneCurve {
 public:
  ToneCurve(const AugmentParams& params, const ColourScale& colours, int channel) {
    for (std::size_t byte = 0; byte < table_.size(); ++byte) {
      const double light = std::pow(double(byte) / 255, params.gamma) * params.gain[channel];
      table_[byte] = float(255 * std::min(light, 1.0)) * colours.scale[channel] + colours.shift[channel];
    }
  }

  float operator()(float byte) const {
    const auto below = static_cast<int>(byte);
    return table_[below] + (byte - float(below)) * (table_[below + 1] - table_[below]);
  }

 private:
  std::array<float, 257> table_{};
};

class ToneCurves {
 public:
  ToneCurves(const AugmentParams& params, const ColourScale& colours)
      : grey_(params.grey), curves_{{{params, colours, 0}, {params, colours, 1}, {params, colours, 2}}} {}

  std::array<float, 3> operator()(std::array<float, 3> rgb) const {
    if (grey_) rgb.fill(0.299F * rgb[0] + 0.587F * rgb[1] + 0.114F * rgb[2]);
    return {curves_[0](rgb[0]), curves_[1](rgb[1]), curves_[2](rgb[2])};
  }

 private:
  bool grey_;
  std::array<ToneCurve, 3> curves_;
};

}  // namespace graphdepth::detail
