// Chooses a convolution's algorithm.

inline std::shared_ptr<const op::PreparedFilter> prepare_filter(Target /*tag*/, const View& weight) {
  return std::make_shared<Packed<Real>>(pack_filter(weight));
}

inline void compute(Target /*tag*/, const op::Convolve& call) {
  const Packed<Real> packed_now = call.prepared ? Packed<Real>{} : pack_filter(call.weight);
  const auto& weights = call.prepared ? static_cast<const Packed<Real>&>(*call.prepared) : packed_now;
  require(weights.panel_width == panel, "conv2d: the filter was prepared for another instruction set");
  const Destination<Real> to{.y = call.y.data<Real>(),
                             .columns = call.y.dim(3),
                             .bias = call.bias.data<Real>(),
                             .addend = call.residual.data<Real>(),
                             .relu = call.relu,
                             .grid = Grid::of(call.y)};
  const auto patches = Patches<Real>::of_window(call.x, call.window, to.grid);
  if (winograd::suits(call.window, to.grid, call.x.dim(3), to.columns)) {
    winograd::convolve(patches, patches.taps[0], weights, to);
  } else {
    multiply(patches, weights, to);
  }
}
