// Depthwise convolution in its three directions. Channels fill the lanes, and a few pixels share each filter value.
namespace depthwise {

using Run = DepthwiseRows::Run;

inline constexpr Index tile_pixels = 4;

/// Calls `tile.run<pixels>(run, first pixel, channel, lanes in use)` over a run.
template <class Tile>
GRAPHDEPTH_ELEMENT void for_each_tile(const Tile tile, const Run run, Index channels) {
  // The whole vectors have loops of their own, which test no lanes.
  const Index whole = channels / lanes * lanes;
  Index pixel = 0;
  for (; pixel + tile_pixels <= run.pixels; pixel += tile_pixels) {
    for (Index c = 0; c < whole; c += lanes) tile.template run<tile_pixels>(run, pixel, c, lanes);
  }
  for (; pixel < run.pixels; ++pixel) {
    for (Index c = 0; c < whole; c += lanes) tile.template run<1>(run, pixel, c, lanes);
  }
  for (pixel = 0; whole < channels && pixel < run.pixels; ++pixel)
    tile.template run<1>(run, pixel, whole, channels - whole);
}

struct Forward {
  const Real *x, *filter, *bias;
  Real* y;
  Index input_step, output_step;
  bool rectify;

  template <Index pixels>
  GRAPHDEPTH_ELEMENT void run(const Run& run, Index first, Index c, Index n) const {
    Value sums[pixels];
    GRAPHDEPTH_UNROLL
    for (Value& sum : sums) sum = bias != nullptr ? load(bias + c, n) : Value{};
    const Real* const from = x + first * input_step + c;
    for (const auto* term = run.begin; term != run.end; ++term) {
      const Value weight = load(filter + term->filter + c);
      GRAPHDEPTH_UNROLL
      for (Index i = 0; i < pixels; ++i) sums[i] += weight * load(from + term->input + i * input_step, n);
    }
    GRAPHDEPTH_UNROLL
    for (Index i = 0; i < pixels; ++i)
      store(y + run.output + (first + i) * output_step + c, rectify ? relu(sums[i]) : sums[i], n);
  }
};

struct WeightGradient {
  const Real *x, *dy;
  Real* sums;
  Index input_step, output_step;

  template <Index pixels>
  GRAPHDEPTH_ELEMENT void run(const Run& run, Index first, Index c, Index n) const {
    Value gradients[pixels];
    GRAPHDEPTH_UNROLL
    for (Index i = 0; i < pixels; ++i) gradients[i] = load(dy + run.output + (first + i) * output_step + c, n);
    const Real* const from = x + first * input_step + c;
    for (const auto* term = run.begin; term != run.end; ++term) {
      Value sum = load(sums + term->filter + c);
      GRAPHDEPTH_UNROLL
      for (Index i = 0; i < pixels; ++i) sum += gradients[i] * load(from + term->input + i * input_step, n);
      store(sums + term->filter + c, sum);
    }
  }
};

}  // namespace depthwise

inline void compute(Target /*tag*/, const op::DepthwiseConv2d& call) {
  const Index channels = call.x.dim(3);
  const Index padded = round_up(channels, lanes);
  const Index taps = call.window.taps();
  const Buffer<Real> filter(taps * padded);
  transpose_columns(call.weight.data<Real>(), taps, taps, channels, filter.data(), padded);
  const DepthwiseRows rows(call.x, call.y, call.window, call.transposed, padded);
  const depthwise::Forward tile{
      call.x.data<Real>(), filter.data(), call.bias.data<Real>(), call.y.data<Real>(), rows.input_step,
      rows.output_step,    call.relu};
  parallel_for(rows.count(), rows.cost_of_row(), [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row)
      rows.for_each_run(row, [&](const depthwise::Run& run) { for_each_tile(tile, run, channels); });
  });
}

inline void compute(Target /*tag*/, const op::DepthwiseWeightGradient& call) {
  const Index channels = call.x.dim(3);
  const Index padded = round_up(channels, lanes);
  const Index taps = call.window.taps();
  const Index size = taps * padded;
  const DepthwiseRows rows(call.x, call.dy, call.window, false, padded);
  // Each part sums a bounded number of pixels, so that the rounding error does not grow with the batch.
  constexpr Index max_pixels = 2048;
  const Index parts =
      std::min(rows.count(), std::max(parts_for(rows.count(), rows.cost_of_row()), call.dy.rows() / max_pixels));
  const Buffer<Real> sums((parts + 1) * size);
  thread_pool().run(parts, [&](Index part) {
    const depthwise::WeightGradient tile{call.x.data<Real>(), call.dy.data<Real>(), &sums[part * size], rows.input_step,
                                         rows.output_step};
    std::fill_n(tile.sums, size, Real{0});
    const auto [begin, end] = part_of(rows.count(), parts, part);
    for (Index row = begin; row < end; ++row)
      rows.for_each_run(row, [&](const depthwise::Run& run) { for_each_tile(tile, run, channels); });
  });
  Real* const total = &sums[parts * size];
  reduce_parts(Reduction::sum, sums.data(), 1, parts, size, 1, 1, total);
  Real* const dweight = call.dweight.data<Real>();
  for (Index c = 0; c < channels; ++c) {
    for (Index tap = 0; tap < taps; ++tap) dweight[c * taps + tap] = total[tap * padded + c];
  }
}
