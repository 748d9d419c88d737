// Batch norm with known statistics, and layer norm.

/// scale / sqrt(variance + epsilon) for each channel; an absent scale is 1.
[[gnu::noinline]] inline Buffer<Real> norm_gains(const View& variance, const View& scale, double epsilon) {
  const Index channels = variance.size();
  const Real* const variances = variance.data<Real>();
  const Real* const scales = scale.data<Real>();
  Buffer<Real> gains(channels);
  for (Index c = 0; c < channels; ++c)
    gains[c] = Real((scales != nullptr ? scales[c] : 1) / std::sqrt(variances[c] + epsilon));
  return gains;
}

inline void compute(Target /*tag*/, const op::BatchNorm& call) {
  const Index channels = call.x.dim(-1);
  const Buffer<Real> gains = norm_gains(call.variance, call.scale, call.epsilon);
  const Real* const gain = gains.data();
  const Real* const x = call.x.data<Real>();
  const Real* const mean = call.mean.data<Real>();
  const Real* const shift = call.shift.data<Real>();
  const Real* const residual = call.residual.data<Real>();
  Real* const y = call.y.data<Real>();
  parallel_for(call.x.rows(), channels, [=, rectify = call.relu](Index begin, Index end) {
    for (Index at = begin * channels; at < end * channels; at += channels) {
      for (Index c = 0; c < channels; c += lanes) {
        const Index n = channels - c;
        Value v = (load(x + at + c, n) - load(mean + c, n)) * load(gain + c, n) + load(shift + c, n);
        if (residual != nullptr) v += load(residual + at + c, n);
        store(y + at + c, rectify ? relu(v) : v, n);
      }
    }
  });
}

struct RowMoments {
  Real mean, inverse_std;
};

[[gnu::noinline]] inline RowMoments row_moments(const Real* x, Index width, double epsilon) {
  const Real mean = across_lanes(Reduction::sum, reduce_run<Reduction::sum>(x, width)) / Real(width);
  Value even{};
  Value odd{};
  for (Index c = 0; c < width; c += lanes) {
    const Value apart = width - c >= lanes       ? load(x + c) - mean
                        : first_lanes(width - c) ? load_part(x + c, width - c) - mean
                                                 : Value{};
    const Value sum = even + apart * apart;  // two chains hide the latency of one
    even = odd;
    odd = sum;
  }
  return {mean, 1 / sqrt(splat(across_lanes(Reduction::sum, even + odd) / Real(width) + Real(epsilon)))[0]};
}

inline void compute(Target /*tag*/, const op::LayerNorm& call) {
  const Index width = call.x.dim(-1);
  const Real* const x = call.x.data<Real>();
  const Real* const scale = call.scale.data<Real>();
  const Real* const shift = call.shift.data<Real>();
  Real* const y = call.y.data<Real>();
  parallel_for(call.x.rows(), 2 * width, [=, epsilon = call.epsilon](Index begin, Index end) {
    RowMoments next = row_moments(x + begin * width, width, epsilon);
    for (Index at = begin * width; at < end * width; at += width) {
      const RowMoments row = next;  // a row ahead, so that no store waits for a square root
      if (at + width < end * width) next = row_moments(x + at + width, width, epsilon);
      for (Index c = 0; c < width; c += lanes) {
        const Index n = width - c;
        const Value xhat = (load(x + at + c, n) - row.mean) * row.inverse_std;
        store(y + at + c, xhat * load(scale + c, n) + load(shift + c, n), n);
      }
    }
  });
}
