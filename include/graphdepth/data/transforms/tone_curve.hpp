#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "graphdepth/data/transforms/augmentation.hpp"
#include "graphdepth/ops/pixel_format.hpp"

// From resized RGB to a network's input.
namespace graphdepth::detail {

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
