// Convolutions with 8-bit weights. Their inputs have 8 bits where the CPU has a dot product for bytes, and
// otherwise 16.

/// Gives each output a scale, and rounds its weights to int8.
template <Int8Instructions instructions>
LowpWeights quantize_weights(Target /*tag*/, AsInt8<instructions> /*format*/, const View& weight) {
  const auto fill = [](const auto& row, Real* to, Index words) { return lowp::encode_byte_columns(row, to, words); };
  return lowp::quantize_panels(pack_filter(weight), weight.dim(0), WeightFormat::int8, 4, fill);
}

template <Int8Instructions instructions>
void convolve(Target /*tag*/, AsInt8<instructions> /*format*/, const op::Conv2d& call, const LowpWeights& filter) {
  using namespace lowp;
  require(filter.panel_width == panel, "conv2d: another device prepared this filter");
  auto to = Epilogue<Real>::of(call);
  to.scale = filter.scales.data();
  const auto patches = Im2col<Real>::of_window(call.x, call.window, to.grid);
  constexpr bool widened = instructions == Int8Instructions::widened;
  // Winograd's method in int16 beats a direct dot product only where int16 has one too.
  if ((widened || has_int16_dot) && winograd::suits(call.window, to.grid, call.x.dim(3), to.columns) &&
      call.x.dim(3) % (2 * lanes) == 0) {
#if GRAPHDEPTH_VECTOR_BYTES == 64
    if (!widened && Int8Winograd::suits(patches, to)) return Int8Winograd(patches, filter, to).run();
#endif
    return winograd::Convolution<Int8Steps>(patches, {{}, filter, call.x.dim(3) / 2}, to).run();
  }
#if GRAPHDEPTH_VECTOR_BYTES == 64
  if (!widened && Int8Stem::suits(patches)) return Int8Stem(patches, filter, to).run();
#endif
  if constexpr (widened) {
    gemm(patches, Int8AsInt16{filter}, to);
  } else {
    gemm(patches, StoredWords<Int8Format<instructions>>{filter}, to);
  }
}
