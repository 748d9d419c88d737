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
    constexpr Index run_length = 128;
    const Terms terms = shared_terms;
    const Span span = part_of(rows, parts, part);
    Real* const first = task_scratch<Real>(2 * width);
    Real* const second = first + width;
    for (Index start = span.begin; start < span.end; start += run_length) {
      std::fill_n(first, 2 * width, Real{0});
      for (Index row = start; row < std::min(span.end, start + run_length); ++row) {
        for (Index c = 0; c < channels; c += lanes) {
          const TwoValues values = terms(row, c, channels - c);
          store(first + c, load(first + c) + values.first);
          store(second + c, load(second + c) + values.second);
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

inline void compute(Target /*tag*/, const op::BatchStatistics& call) {
  const Index rows = call.x.rows();
  const Index channels = call.x.dim(-1);
  const Real* const x = call.x.data<Real>();
  Real* const mean = call.mean.data<Real>();
  Real* const variance = call.variance.data<Real>();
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
  Real* const running_mean = call.running_mean.data<Real>();
  Real* const running_variance = call.running_variance.data<Real>();
  for (Index c = 0; c < channels; ++c) {
    const double drift = sums[2 * c] / double(rows);
    mean[c] = Real(mean[c] + drift);
    variance[c] = Real(std::max(sums[2 * c + 1] / double(rows) - drift * drift, 0.0));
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
  const Buffer<double> sums = channel_sums(rows, channels, [=](Index row, Index c, Index n) {
    const Index at = row * channels + c;
    const Value slope = y != nullptr ? relu_gradient(load(dy + at, n), load(y + at, n)) : load(dy + at, n);
    if (masked != nullptr) store(masked + at, slope, n);
    return TwoValues{slope, slope * (load(x + at, n) - load(mean + c, n))};
  });

  const Buffer<Real> gains = norm_gains(call.variance, call.scale, call.epsilon);
  const Buffer<Real> tilts = norm_gains(call.variance, {}, call.epsilon);
  const Buffer<Real> levels(channels);
  Real* const dscale = call.dscale.data<Real>();
  Real* const dshift = call.dshift.data<Real>();
  const double share = call.batch_statistics ? 1 / double(rows) : 0;
  for (Index c = 0; c < channels; ++c) {
    const double inverse_deviation = tilts[c];
    dshift[c] = Real(sums[2 * c]);
    dscale[c] = Real(sums[2 * c + 1] * inverse_deviation);
    levels[c] = Real(sums[2 * c] * share);
    tilts[c] = Real(sums[2 * c + 1] * inverse_deviation * inverse_deviation * share);
  }
  const Real* const slopes = masked != nullptr ? masked : dy;
  parallel_for(
      rows, channels, [=, gain = gains.data(), level = levels.data(), tilt = tilts.data()](Index begin, Index end) {
        for (Index at = begin * channels; at < end * channels; at += channels) {
          for (Index c = 0; c < channels; c += lanes) {
            const Index n = channels - c;
            const Value trend = load(level + c, n) + load(tilt + c, n) * (load(x + at + c, n) - load(mean + c, n));
            store(dx + at + c, (load(slopes + at + c, n) - trend) * load(gain + c, n), n);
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
      const auto standard_at = [&](Index c, Index n) {
        return (load(x + row * width + c, n) - moment.mean) * moment.inverse_deviation;
      };
      const auto slope = [&](Index c, Index n) { return load(dy + row * width + c, n) * load(scale + c, n); };
      TwoValues sums{};
      for (Index c = 0; c < width; c += lanes) {
        sums = {sums.first + slope(c, width - c), sums.second + slope(c, width - c) * standard_at(c, width - c)};
      }
      const Real level = across_lanes(Reduction::sum, sums.first) / Real(width);
      const Real tilt = across_lanes(Reduction::sum, sums.second) / Real(width);
      for (Index c = 0; c < width; c += lanes) {
        const Index n = width - c;
        store(dx + row * width + c, (slope(c, n) - level - tilt * standard_at(c, n)) * moment.inverse_deviation, n);
      }
    }
  });
  const Buffer<double> sums = channel_sums(rows, width, [=, of = moments.data()](Index row, Index c, Index n) {
    const Value slope = load(dy + row * width + c, n);
    return TwoValues{slope, slope * (load(x + row * width + c, n) - of[row].mean) * of[row].inverse_deviation};
  });
  Real* const dscale = call.dscale.data<Real>();
  Real* const dshift = call.dshift.data<Real>();
  for (Index c = 0; c < width; ++c) {
    dshift[c] = Real(sums[2 * c]);
    dscale[c] = Real(sums[2 * c + 1]);
  }
}
