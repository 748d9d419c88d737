#pragma once

#include "graphdepth/backend/cpu/geometry.hpp"
#include "graphdepth/backend/cpu/processor.hpp"
#include "graphdepth/util/lazy.hpp"

namespace graphdepth::cpu {

/// Tags that pick the kernels for a format.
template <Int8Instructions instructions>
struct AsInt8 {
  static constexpr WeightFormat weight_format = WeightFormat::int8;
  static constexpr bool quantizes_attention = has_int16_dot || instructions != Int8Instructions::widened;
};
struct AsBfloat16 {
  static constexpr WeightFormat weight_format = WeightFormat::bfloat16;
  static constexpr bool quantizes_attention = true;
};

/// A convolution's weights in one of the formats of simd/lowp/packed_formats.inl.
struct LowpWeights : Panels {
  Index words, panel_size;
  Buffer<float> panels;  ///< [panel][word, and one more row for the format's own use][columns of the panel]
  Buffer<float> scales;  ///< For each column.
  /// Its form for `Int8Winograd` or for `Int8Stem`, whichever its channels suit, once that is needed.
  std::unique_ptr<const detail::Lazy<Buffer<float>>> transformed = std::make_unique<detail::Lazy<Buffer<float>>>();

  LowpWeights(WeightFormat format, Index panel, Index columns, Index k_size)
      : words(k_size),
        panel_size((k_size + 1) * panel),
        panels(ceil_div(columns, panel) * panel_size),
        scales(round_up(columns, panel)) {
    panel_width = panel;
    weight_format = format;
  }
};

}  // namespace graphdepth::cpu
