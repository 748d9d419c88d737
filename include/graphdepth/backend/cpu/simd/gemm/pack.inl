// Packs a GEMM's right operand into the panels that the microkernel reads.

/// to [k, panel] = `columns` <= panel columns of a matrix whose rows are contiguous.
inline void pack_by_rows(const Real* from, Index stride, Index k_size, Index columns, Real* to) {
  for (Index k = 0; k < k_size; ++k) {
    for (Index c = 0; c < columns; c += lanes) store(to + k * panel + c, load(from + k * stride + c, columns - c));
  }
}

/// to [k, width] = `columns` <= width columns of a matrix whose columns are contiguous.
[[gnu::noinline]] inline void transpose_columns(const Real* from, Index stride, Index k_size, Index columns, Real* to,
                                                Index width) {
  for (Index c = 0; c < columns; c += lanes) {
    for (Index k = 0; k < k_size; k += lanes) {
      Value square[lanes];
      const bool whole = c + lanes <= columns && k + lanes <= k_size;
      Real edge[lanes * lanes];
      const Real* source = from + c * stride + k;
      for (Index i = 0; i < lanes && !whole; ++i) {
        store(edge + i * lanes, c + i < columns ? load(source + i * stride, k_size - k) : Value{});
      }
      GRAPHDEPTH_UNROLL
      for (Index i = 0; i < lanes; ++i) square[i] = load(whole ? source + i * stride : edge + i * lanes);
      transpose(square);
      GRAPHDEPTH_UNROLL
      for (Index i = 0; i < lanes; ++i) {
        if (k + i < k_size) store(to + (k + i) * width + c, square[i]);
      }
    }
  }
}

inline void pack_by_columns(const Real* from, Index stride, Index k_size, Index columns, Real* to) {
  transpose_columns(from, stride, k_size, columns, to, panel);
}

[[gnu::noinline]] inline Packed<Real> pack(const Weights<Real>& weights) {
  const Index taps = std::ssize(weights.tap_offsets);
  const Index panels = ceil_div(weights.columns, panel);
  Packed<Real> packed;
  packed.panel_width = panel;
  packed.panel_size = taps * weights.k_size * panel;
  packed.panels = Buffer<Real>(panels * packed.panel_size);
  // Each piece reads long runs of its source: a few rows across all panels, or one panel's columns end to end.
  const bool by_rows = weights.column_stride == 1;
  const Index rows = by_rows ? 16 : weights.k_size;
  const Index bands = ceil_div(weights.k_size, rows);
  const Grid pieces = by_rows ? Grid{bands, taps, panels} : Grid{panels, taps, bands};
  parallel_for(pieces.pixels(), rows * panel, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      const auto [outer, tap, inner] = pieces.pixel(i);
      const Index k = by_rows ? outer * rows : 0;
      const Index column = (by_rows ? inner : outer) * panel;
      (by_rows ? pack_by_rows : pack_by_columns)(
          weights.data + weights.tap_offsets[tap] + k * weights.k_stride + column * weights.column_stride,
          by_rows ? weights.k_stride : weights.column_stride, std::min(rows, weights.k_size - k),
          std::min(panel, weights.columns - column),
          &packed.panels[column / panel * packed.panel_size + (tap * weights.k_size + k) * panel]);
    }
  });
  return packed;
}

/// A convolution's weights, [outputs, rows, columns, inputs].
inline Packed<Real> pack_filter(const View& weight) {
  const Index k_size = weight.shape().elements(1);
  return pack({weight.data<Real>(), k_size, weight.dim(0), 1, k_size});
}
