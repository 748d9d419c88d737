// Convolutions with 8-bit weights. Their inputs have 8 bits where the processor has VNNI, and otherwise 16.

/// Gives each output a scale, and rounds its weights to the nearest of 255 levels.
inline NarrowFilter round_filter(Target /*tag*/, AsInt8 /*format*/, const View& weight) {
  const auto fill = [](const auto& row, Real* to, Index words) { return narrow::encode_byte_columns(row, to, words); };
  return narrow::narrowed(pack_filter(weight), weight.dim(0), Rounding::int8, 4, fill);
}

inline void convolve(Target /*tag*/, AsInt8 /*format*/, const op::Conv2d& call, const NarrowFilter& filter) {
  using namespace narrow;
  require(filter.panel_width == panel, "conv2d: another device prepared this filter");
  auto to = Destination<Real>::of(call);
  to.gain = filter.scales.data();
  const auto patches = Patches<Real>::of_window(call.x, call.window, to.grid);
  if (winograd::suits(call.window, to.grid, call.x.dim(3), to.columns) && call.x.dim(3) % (2 * lanes) == 0) {
#if GRAPHDEPTH_VECTOR_BYTES == 64
    if (ByteWinograd::suits(patches, to)) return ByteWinograd(patches, filter, to).run();
#endif
    return winograd::Convolution<Int8Steps>(patches, {{}, filter, call.x.dim(3) / 2}, to).run();
  }
#if GRAPHDEPTH_VECTOR_BYTES == 64
  if (BytePhoto::suits(patches)) return BytePhoto(patches, filter, to).run();
  multiply(patches, StoredWords<Int8>{filter}, to);
#else
  multiply(patches, WidenedBytes{filter}, to);
#endif
}
