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

/// y = relu?((x - mean) * gain + shift + residual?), with a mean, a gain and a shift for each channel.
[[gnu::noinline]] inline void normalize_channels(const Real* x, Index rows, Index channels, const Real* mean,
                                                 const Real* gain, const Real* shift, const Real* residual,
                                                 bool rectify, Real* y) {
  parallel_for(rows, channels, [=](Index begin, Index end) {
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

inline void compute(Target /*tag*/, const op::BatchNorm& call) {
  const Buffer<Real> gains = norm_gains(call.variance, call.scale, call.epsilon);
  normalize_channels(call.x.data<Real>(), call.x.rows(), call.x.dim(-1), call.mean.data<Real>(), gains.data(),
                     call.shift.data<Real>(), call.residual.data<Real>(), call.relu, call.y.data<Real>());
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
