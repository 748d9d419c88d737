// Means over a node's neighbours, and their gradient. Both gather, so no tensor grows with the edges.

inline void compute(Target /*tag*/, const op::NeighbourMean& call) {
  const kernels::Neighbours graph = kernels::neighbours_of(call.graph);
  const Index nodes = call.graph.nodes();
  const Index channels = call.x.dim(-1);
  const Index stride = call.y.dim(-1);
  const Real* const x = call.x.data<Real>();
  Real* const y = call.y.data<Real>();
  parallel_for(call.x.rows(), 8 * channels, [=](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const Index node = row % nodes;
      const Real* copy = x + (row - node) * channels;
      const Real weight = 1 / Real(std::max<Index>(1, graph.degree(node)));
      Real* to = y + row * stride;
      std::fill_n(to, channels, Real{0});
      graph.for_each(node, [=](Index neighbour) { add_row(to, copy + neighbour * channels, weight, channels); });
      if (stride > channels) copy_row(to + channels, x + row * channels, channels);
    }
  });
}

inline void compute(Target /*tag*/, const op::NeighbourMeanGradient& call) {
  const kernels::Neighbours graph = kernels::neighbours_of(call.graph);
  const kernels::Neighbours reversed = kernels::neighbours_of(call.reversed);
  const Index nodes = call.graph.nodes();
  const Index channels = call.dx.dim(-1);
  const Index stride = call.dy.dim(-1);
  const Real* const dy = call.dy.data<Real>();
  Real* const dx = call.dx.data<Real>();
  const Buffer<Real> weights(nodes);
  for (Index node = 0; node < nodes; ++node) weights[node] = 1 / Real(std::max<Index>(1, graph.degree(node)));
  parallel_for(call.dx.rows(), 8 * channels, [=, weight = weights.data()](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const Index node = row % nodes;
      const Real* copy = dy + (row - node) * stride;
      Real* to = dx + row * channels;
      stride > channels ? copy_row(to, dy + row * stride + channels, channels)
                        : void(std::fill_n(to, channels, Real{0}));
      reversed.for_each(node, [=](Index reader) { add_row(to, copy + reader * stride, weight[reader], channels); });
    }
  });
}
