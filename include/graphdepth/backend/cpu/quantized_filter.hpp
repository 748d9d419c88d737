#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "graphdepth/backend/cpu/geometry.hpp"

namespace graphdepth::cpu {

/// A convolution's weights in 8 bits, with a scale for each output, in the order that simd/quantized.inl reads.
struct QuantizedFilter : Panels {
  Index words;
  Buffer<std::int8_t> panels;  ///< [panel][word][column][2]
  Buffer<float> scales;

  /// `weight` is float32 [outputs, rows, columns, inputs].
  QuantizedFilter(const View& weight, Index lanes, Index panel)
      : words(round_up(weight.shape().elements(1), 2 * lanes) / 2),
        panels(Buffer<std::int8_t>::zeros(round_up(weight.dim(0), panel) * words * 2)),
        scales(weight.dim(0)) {
    panel_width = panel;
    quantized = true;
    const Index depth = weight.shape().elements(1);
    const auto quantize = [&](Index begin, Index end) {
      for (Index column = begin; column < end; ++column) {
        const float* const from = weight.data<float>() + column * depth;
        // Sizes order as their bits do, and a NaN's bits are the largest, so it reaches the result through the scale.
        std::uint32_t largest = 0;
        for (Index k = 0; k < depth; ++k) largest = std::max(largest, from_bits<std::uint32_t>(from[k]) & 0x7fffffff);
        scales[column] = from_bits<float>(largest) / 127;
        if (!is_finite(scales[column]) || scales[column] < std::numeric_limits<float>::min()) continue;
        const float gain = 1 / scales[column];
        std::int8_t* const to = &panels[(column / panel * words * panel + column % panel) * 2];
        for (Index start = 0; start < depth; start += lanes) {
          std::int8_t* const run = to + start / (2 * lanes) * lanes * 2 * panel + start / lanes % 2;
          for (Index i = 0; i < std::min(lanes, depth - start); ++i) {
            run[i * 2 * panel] = static_cast<std::int8_t>(static_cast<int>(from[start + i] * gain + 128.5F) - 128);
          }
        }
      }
    };
    parallel_for(weight.dim(0), depth, quantize, panel);
  }
};

}  // namespace graphdepth::cpu
