// Chooses a convolution's algorithm.

inline void convolve_floats(const Im2col<Real>& x, const Packed<Real>& weights, const Epilogue<Real>& to,
                            bool use_winograd) {
  if (!use_winograd) return gemm(x, weights, to);
  winograd::Convolution<winograd::FloatSteps>(x, {weights}, to).run();
}

inline std::shared_ptr<const op::PackedWeights> prepare_filter(Target /*tag*/, const View& weight) {
  return std::make_shared<Packed<Real>>(pack_filter(weight));
}

inline void compute(Target /*tag*/, const op::Conv2d& call) {
  if (const auto* const prepared = static_cast<const Panels*>(call.prepared.get())) {
    require(prepared->panel_width == panel && prepared->weight_format == WeightFormat::none,
            "conv2d: another device prepared this filter");
  }
  if (!call.prepared && call.window == Window{} && call.y.rows() <= max_dotted_rows)
    return convolve_by_dot_products(call);
  const Packed<Real> packed_now = call.prepared ? Packed<Real>{} : pack_filter(call.weight);
  const auto& weights = call.prepared ? static_cast<const Packed<Real>&>(*call.prepared) : packed_now;

  const auto to = Epilogue<Real>::of(call);
  convolve_floats(Im2col<Real>::of_window(call.x, call.window, to.grid), weights, to,
                  winograd::suits(call.window, to.grid, call.x.dim(3), to.columns));
}
