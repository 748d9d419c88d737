// Batch statistics, and the gradients of batch norm and layer norm.

struct TwoValues {
  Value first, second;
};

/// Two sums over the rows for each channel, as [channels][2]. `terms(row, channel, count)` gives a vector of each.
/// Short runs of rows are summed in vectors and the runs in double, so that the error does not grow with the batch.
template <class Terms>
Buffer<double> channel_sums(Index rows, Index channels, const Terms& shared_terms) {
  const Index parts = parts_for(rows, channels);
  const Index width = round_up(channels, lanes);
  auto totals = Buffer<double>::zeros(parts * 2 * channels);
  thread_pool().run(parts, [&](Index part) {
    constexpr Index run_length = 128, few_rows = 8;
    const Terms terms = shared_terms;
    const Span span = part_of(rows, parts, part);
    Real* const first = task_scratch<Real>(2 * width);
    Real* const second = first + width;
    for (Index start = span.begin; start < span.end; start += run_length) {
      std::fill_n(first, 2 * width, Real{0});
      // The sums stay in registers for a few rows.
      for (Index top = start; top < std::min(span.end, start + run_length); top += few_rows) {
        const Index bottom = std::min(span.end, top + few_rows);
        for (Index c = 0; c < channels; c += lanes) {
          TwoValues sums{load(first + c), load(second + c)};
          for (Index row = top; row < bottom; ++row) {
            const TwoValues values = terms(row, c, channels - c);
            sums = {sums.first + values.first, sums.second + values.second};
          }
          store(first + c, sums.first);
          store(second + c, sums.second);
        }
      }
      for (Index c = 0; c < channels; ++c) {
        totals[2 * (part * channels + c)] += first[c];
        totals[2 * (part * channels + c) + 1] += second[c];
      }
    }
  });
  for (Index part = 1; part < parts; ++part) {
    for (Index i = 0; i < 2 * channels; ++i) totals[i] += totals[part * 2 * channels + i];
  }
  return totals;
}

/// The mean and the biased variance of each channel.
[[gnu::noinline]] inline void channel_moments(const Real* x, Index rows, Index channels, Real* mean, Real* variance) {
  // Squares about a rough mean, from a few scattered rows, give the variance in one pass with no cancellation.
  constexpr Index samples = 8;
  for (Index c = 0; c < channels; c += lanes) {
    Value sum{};
    for (Index i = 0; i < samples; ++i)
      sum += load(x + (2 * i + 1) * rows / (2 * samples + 1) * channels + c, channels - c);
    store(mean + c, sum / Real{samples}, channels - c);
  }
  const Buffer<double> sums = channel_sums(rows, channels, [=](Index row, Index c, Index n) {
    const Value apart = load(x + row * channels + c, n) - load(mean + c, n);
    return TwoValues{apart, apart * apart};
  });
  for (Index c = 0; c < channels; ++c) {
    const double drift = sums[2 * c] / double(rows);
    mean[c] = Real(mean[c] + drift);
    variance[c] = Real(std::max(sums[2 * c + 1] / double(rows) - drift * drift, 0.0));
  }
}

/// For each channel, the sums of g and of g (x - mean), where g is dy behind the ReLU of `y`, if any. `masked`, if
/// any, receives g.
[[gnu::noinline]] inline Buffer<double> gradient_sums(const Real* dy, const Real* x, const Real* y, const Real* mean,
                                                      Index rows, Index channels, Real* masked) {
  return channel_sums(rows, channels, [=](Index row, Index c, Index n) {
    const Index at = row * channels + c;
    const Value gradient = y != nullptr ? relu_gradient(load(dy + at, n), load(y + at, n)) : load(dy + at, n);
    if (masked != nullptr) store(masked + at, gradient, n);
    return TwoValues{gradient, gradient * (load(x + at, n) - load(mean + c, n))};
  });
}

inline void compute(Target /*tag*/, const op::BatchStatistics& call) {
  const Index rows = call.x.rows();
  const Index channels = call.x.dim(-1);
  Real* const mean = call.mean.data<Real>();
  Real* const variance = call.variance.data<Real>();
  Real* const running_mean = call.running_mean.data<Real>();
  Real* const running_variance = call.running_variance.data<Real>();
  channel_moments(call.x.data<Real>(), rows, channels, mean, variance);
  for (Index c = 0; c < channels; ++c) {
    kernels::update_running_statistics(mean[c], variance[c], rows, Real(call.momentum), running_mean[c],
                                       running_variance[c]);
  }
}

inline void compute(Target /*tag*/, const op::BatchNormGradient& call) {
  const Index rows = call.x.rows();
  const Index channels = call.x.dim(-1);
  const Real* const dy = call.dy.data<Real>();
  const Real* const x = call.x.data<Real>();
  const Real* const y = call.y.data<Real>();
  const Real* const mean = call.mean.data<Real>();
  Real* const dx = call.dx.data<Real>();
  Real* const dresidual = call.dresidual.data<Real>();
  // The first pass parks the masked gradient in an output, so that the second reads one tensor less.
  Real* const masked = dresidual != nullptr ? dresidual : y != nullptr ? dx : nullptr;
  const Buffer<double> sums = gradient_sums(dy, x, y, mean, rows, channels, masked);

  const Buffer<Real> gains = norm_gains(call.variance, call.scale, call.epsilon);
  const Buffer<Real> means_dy_xhat = norm_gains(call.variance, {}, call.epsilon);
  const Buffer<Real> means_dy(channels);
  Real* const dscale = call.dscale.data<Real>();
  Real* const dshift = call.dshift.data<Real>();
  const double inverse_count = call.batch_statistics ? 1 / double(rows) : 0;
  for (Index c = 0; c < channels; ++c) {
    const double inverse_std = means_dy_xhat[c];
    dshift[c] = Real(sums[2 * c]);
    dscale[c] = Real(sums[2 * c + 1] * inverse_std);
    means_dy[c] = Real(sums[2 * c] * inverse_count);
    means_dy_xhat[c] = Real(sums[2 * c + 1] * inverse_std * inverse_std * inverse_count);
  }
  const Real* const gradients = masked != nullptr ? masked : dy;
  parallel_for(
      rows, channels,
      [=, gain = gains.data(), mean_dy = means_dy.data(), mean_dy_xhat = means_dy_xhat.data()](Index begin, Index end) {
        for (Index at = begin * channels; at < end * channels; at += channels) {
          for (Index c = 0; c < channels; c += lanes) {
            const Index n = channels - c;
            const Value correction =
                load(mean_dy + c, n) + load(mean_dy_xhat + c, n) * (load(x + at + c, n) - load(mean + c, n));
            store(dx + at + c, (load(gradients + at + c, n) - correction) * load(gain + c, n), n);
          }
        }
      });
}

inline void compute(Target /*tag*/, const op::LayerNormGradient& call) {
  const Index rows = call.x.rows();
  const Index width = call.x.dim(-1);
  const Real* const dy = call.dy.data<Real>();
  const Real* const x = call.x.data<Real>();
  const Real* const scale = call.scale.data<Real>();
  Real* const dx = call.dx.data<Real>();
  const Buffer<RowMoments> moments(rows);

  parallel_for(rows, 3 * width, [=, of = moments.data(), epsilon = call.epsilon](Index begin, Index end) {
    of[begin] = row_moments(x + begin * width, width, epsilon);
    for (Index row = begin; row < end; ++row) {
      if (row + 1 < end) of[row + 1] = row_moments(x + (row + 1) * width, width, epsilon);
      const RowMoments moment = of[row];
      const auto xhat_at = [&](Index c, Index n) {
        return (load(x + row * width + c, n) - moment.mean) * moment.inverse_std;
      };
      const auto gradient = [&](Index c, Index n) { return load(dy + row * width + c, n) * load(scale + c, n); };
      TwoValues sums{};
      for (Index c = 0; c < width; c += lanes) {
        sums = {sums.first + gradient(c, width - c), sums.second + gradient(c, width - c) * xhat_at(c, width - c)};
      }
      const Real mean_dy = across_lanes(Reduction::sum, sums.first) / Real(width);
      const Real mean_dy_xhat = across_lanes(Reduction::sum, sums.second) / Real(width);
      for (Index c = 0; c < width; c += lanes) {
        const Index n = width - c;
        store(dx + row * width + c, (gradient(c, n) - mean_dy - mean_dy_xhat * xhat_at(c, n)) * moment.inverse_std, n);
      }
    }
  });
  const Buffer<double> sums = channel_sums(rows, width, [=, of = moments.data()](Index row, Index c, Index n) {
    const Value gradient = load(dy + row * width + c, n);
    return TwoValues{gradient, gradient * (load(x + row * width + c, n) - of[row].mean) * of[row].inverse_std};
  });
  Real* const dscale = call.dscale.data<Real>();
  Real* const dshift = call.dshift.data<Real>();
  for (Index c = 0; c < width; ++c) {
    dshift[c] = Real(sums[2 * c]);
    dscale[c] = Real(sums[2 * c + 1]);
  }
}
