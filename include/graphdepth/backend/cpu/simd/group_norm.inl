// Group norm and its gradient. A thread takes whole images where it can, so its second pass reads from the cache.

/// Calls `visit(image, scratch)` with room for `arrays` values for each channel.
[[gnu::noinline]] inline void for_each_image(const View& x, Index arrays, FunctionRef<void(Index, Real*)> visit) {
  const auto some = [&](Index begin, Index end) {
    const Buffer<Real> scratch(arrays * x.dim(2));
    for (Index image = begin; image < end; ++image) visit(image, scratch.data());
  };
  if (x.dim(0) < thread_pool().threads()) return some(0, x.dim(0));
  parallel_for(x.dim(0), 2 * x.shape().elements(1), some);
}

inline void compute(Target /*tag*/, const op::GroupNorm& call) {
  const Index pixels = call.x.dim(1);
  const Index channels = call.x.dim(2);
  const Index groups = call.statistics.dim(1);
  const Index width = channels / groups;
  const Real* const scale = call.scale.data<Real>();
  for_each_image(call.x, 2, [&](Index image, Real* mean) {
    const Real* const x = call.x.data<Real>() + image * pixels * channels;
    auto* statistics = call.statistics.data<kernels::GroupStatistics<Real>>() + image * groups;
    Real* const gain = mean + channels;  // at first the variance
    channel_moments(x, pixels, channels, mean, gain);
    for (Index first = 0; first < channels; first += width, ++statistics) {
      *statistics = kernels::GroupStatistics<Real>::of(mean + first, gain + first, width, call.epsilon);
      for (Index c = first; c < first + width; ++c) {
        mean[c] = statistics->mean;
        gain[c] = scale[c] * statistics->inverse_std;
      }
    }
    normalize_channels(x, pixels, channels, mean, gain, call.shift.data<Real>(), nullptr, call.relu,
                       call.y.data<Real>() + image * pixels * channels);
  });
}

inline void compute(Target /*tag*/, const op::GroupNormGradient& call) {
  const Index pixels = call.x.dim(1);
  const Index channels = call.x.dim(2);
  const Index groups = call.statistics.dim(1);
  const Index width = channels / groups;
  const Real* const scale = call.scale.data<Real>();
  for_each_image(call.x, 4, [&](Index image, Real* mean) {
    const Index start = image * pixels * channels;
    const Real* const x = call.x.data<Real>() + start;
    const Real* const dy = call.dy.data<Real>() + start;
    const Real* const y = call.y ? call.y.data<Real>() + start : nullptr;
    const auto* const statistics = call.statistics.data<kernels::GroupStatistics<Real>>() + image * groups;
    Real* const dx = call.dx.data<Real>() + start;
    Real* const dscale = call.dscale.data<Real>() + image * channels;
    Real* const dshift = call.dshift.data<Real>() + image * channels;
    Real* const gain = mean + channels;
    Real* const offset = gain + channels;
    Real* const slope = offset + channels;
    for (Index group = 0; group < groups; ++group) std::fill_n(mean + group * width, width, statistics[group].mean);
    const Buffer<double> sums = gradient_sums(dy, x, y, mean, pixels, channels, y != nullptr ? dx : nullptr);
    for (Index group = 0, first = 0; group < groups; ++group, first += width) {
      const Real inverse_std = statistics[group].inverse_std;
      for (Index c = first; c < first + width; ++c) {
        dshift[c] = Real(sums[2 * c]);
        dscale[c] = Real(sums[2 * c + 1] * inverse_std);
        gain[c] = scale[c] * inverse_std;
      }
      const auto correction =
          kernels::GroupCorrection<Real>::of(scale + first, dscale + first, dshift + first, width, pixels, inverse_std);
      std::fill_n(offset + first, width, correction.offset);
      std::fill_n(slope + first, width, correction.slope);
    }
    parallel_for(pixels, channels, [=, gradients = y != nullptr ? dx : dy](Index begin, Index end) {
      for (Index at = begin * channels; at < end * channels; at += channels) {
        for (Index c = 0; c < channels; c += lanes) {
          const Index n = channels - c;
          const Value correction = load(offset + c, n) + load(slope + c, n) * (load(x + at + c, n) - load(mean + c, n));
          store(dx + at + c, load(gradients + at + c, n) * load(gain + c, n) - correction, n);
        }
      }
    });
  });
}
