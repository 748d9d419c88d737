#pragma once

#include "graphdepth/backend/cpu/geometry.hpp"
#include "graphdepth/util/lazy.hpp"

namespace graphdepth::cpu {

/// Tags that pick the kernels for a format.
struct AsInt8 {
  static constexpr Rounding rounding = Rounding::int8;
};
struct AsBfloat16 {
  static constexpr Rounding rounding = Rounding::bfloat16;
};

/// A convolution's weights as the words of simd/words.inl.
struct NarrowFilter : Panels {
  Index words, panel_size;
  Buffer<float> panels;  ///< [panel][word, and one more row for the format's own use][columns of the panel]
  Buffer<float> scales;  ///< For each column.
  /// Its form for `ByteWinograd` or for `BytePhoto`, whichever its channels suit, once that is needed.
  std::unique_ptr<const detail::Lazy<Buffer<float>>> transformed = std::make_unique<detail::Lazy<Buffer<float>>>();

  NarrowFilter(Rounding format, Index panel, Index columns, Index depth)
      : words(depth),
        panel_size((depth + 1) * panel),
        panels(ceil_div(columns, panel) * panel_size),
        scales(round_up(columns, panel)) {
    panel_width = panel;
    rounding = format;
  }
};

}  // namespace graphdepth::cpu
