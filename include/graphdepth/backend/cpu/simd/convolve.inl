// Chooses a convolution's algorithm.

inline std::shared_ptr<const op::PreparedFilter> prepare_filter(Target /*tag*/, const View& weight) {
  return std::make_shared<Packed<Real>>(pack_filter(weight));
}

inline void compute(Target /*tag*/, const op::Convolve& call) {
  if (const auto* const prepared = static_cast<const Panels*>(call.prepared.get())) {
    require(prepared->panel_width == panel && !prepared->quantized, "conv2d: another device prepared this filter");
  }
  const Packed<Real> packed_now = call.prepared ? Packed<Real>{} : pack_filter(call.weight);
  const auto& weights = call.prepared ? static_cast<const Packed<Real>&>(*call.prepared) : packed_now;

  const auto to = Destination<Real>::of(call);
  const auto patches = Patches<Real>::of_window(call.x, call.window, to.grid);
  if (winograd::suits(call.window, to.grid, call.x.dim(3), to.columns)) {
    winograd::convolve(patches, weights, to);
  } else {
    multiply(patches, weights, to);
  }
}
