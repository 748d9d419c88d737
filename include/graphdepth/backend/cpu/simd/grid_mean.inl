// Means over the pixels around each pixel, and their gradient.

/// The mean in the first `count` channels of `x`, which fit that many vectors. Their sums stay in registers, and run
/// side by side.
template <Index vectors>
GRAPHDEPTH_ELEMENT void write_mean(Real* to, const Real* x, Index channels, const op::PixelGrid& grid, Index node,
                                   Index count) {
  const Real weight = 1 / Real(std::max<Index>(1, kernels::degree(grid, node)));
  Value sums[vectors] = {};
  kernels::for_each_neighbour(grid, node, [&](Index neighbour) {
    GRAPHDEPTH_UNROLL
    for (Index i = 0; i < vectors; ++i)
      sums[i] += weight * load(x + neighbour * channels + i * lanes, count - i * lanes);
  });
  GRAPHDEPTH_UNROLL
  for (Index i = 0; i < vectors; ++i) store(to + i * lanes, sums[i], count - i * lanes);
}

inline void compute(Target /*tag*/, const op::GridMean& call) {
  const op::PixelGrid grid = call.grid;
  const Index channels = call.x.dim(-1);
  const Index stride = call.y.dim(-1);
  const Real* const x = call.x.data<Real>();
  Real* const y = call.y.data<Real>();
  parallel_for(call.x.rows(), 8 * channels, [=](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const Index node = row % grid.nodes();
      const Real* image = x + (row - node) * channels;
      Real* to = y + row * stride;
      constexpr Index run = 4 * lanes;
      Index c = 0;
      for (; c + run <= channels; c += run) write_mean<4>(to + c, image + c, channels, grid, node, run);
      for (; c < channels; c += lanes) write_mean<1>(to + c, image + c, channels, grid, node, channels - c);
      if (stride > channels) copy_row(to + channels, x + row * channels, channels);
    }
  });
}

inline void compute(Target /*tag*/, const op::GridMeanGradient& call) {
  const op::PixelGrid grid = call.grid;
  const Index nodes = grid.nodes();
  const Index channels = call.dx.dim(-1);
  const Index stride = call.dy.dim(-1);
  const Real* const dy = call.dy.data<Real>();
  Real* const dx = call.dx.data<Real>();
  const Buffer<Real> weights(nodes);
  for (Index node = 0; node < nodes; ++node) weights[node] = 1 / Real(std::max<Index>(1, kernels::degree(grid, node)));
  parallel_for(call.dx.rows(), 8 * channels, [=, weight = weights.data()](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const Index node = row % nodes;
      const Real* image = dy + (row - node) * stride;
      Real* to = dx + row * channels;
      if (stride > channels) {
        copy_row(to, dy + row * stride + channels, channels);
      } else {
        std::fill_n(to, channels, Real{0});
      }
      kernels::for_each_neighbour(
          grid, node, [&](Index reader) { add_row(to, image + reader * stride, weight[reader], channels); });
    }
  });
}
