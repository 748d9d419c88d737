// Bilinear resizing and its gradient. Both work on a whole line first, so that maps with one channel vectorise too.

/// to = a + fraction * (b - a)
GRAPHDEPTH_ELEMENT void blend_rows(Real* to, const Real* a, const Real* b, Real fraction, Index count) {
  for (Index i = 0; i < count; i += lanes) {
    const Index n = count - i;
    store(to + i, (1 - fraction) * load(a + i, n) + fraction * load(b + i, n), n);
  }
}

/// to += weight * from
GRAPHDEPTH_ELEMENT void add_row(Real* to, const Real* from, Real weight, Index count) {
  for (Index i = 0; i < count; i += lanes) {
    const Index n = count - i;
    store(to + i, load(to + i, n) + weight * load(from + i, n), n);
  }
}

inline void compute(Target /*tag*/, const op::Resize& call) {
  const Grid inputs = Grid::of(call.x);
  const Grid outputs = Grid::of(call.y);
  const Index channels = call.x.dim(3);
  const Index skipped = call.y.dim(3) - channels;
  const Index line = inputs.width * channels;
  const Real* const x = call.x.data<Real>();
  const Real* const skip = call.skip.data<Real>();
  Real* const y = call.y.data<Real>();
  const bool aligned = call.align_corners;
  const auto across = lerp_taps<Real>(inputs.width, outputs.width, aligned);
  parallel_for(outputs.images * outputs.height, outputs.width * (channels + skipped),
               [=, columns = across.data()](Index begin, Index end) {
                 Real* const between = task_scratch<Real>(line);
                 for (Index row = begin; row < end; ++row) {
                   const auto down =
                       kernels::LerpTaps<Real>::of(row % outputs.height, inputs.height, outputs.height, aligned);
                   const Real* image = x + row / outputs.height * inputs.height * line;
                   blend_rows(between, image + down.low * line, image + down.high * line, down.fraction, line);
                   for (Index column = 0; column < outputs.width; ++column) {
                     const auto [low, high, fraction] = columns[column];
                     const Index pixel = row * outputs.width + column;
                     Real* to = y + pixel * (channels + skipped);
                     if (channels == 1) {
                       *to = (1 - fraction) * between[low] + fraction * between[high];
                     } else {
                       blend_rows(to, between + low * channels, between + high * channels, fraction, channels);
                     }
                     if (skipped > 0) copy_row(to + channels, skip + pixel * skipped, skipped);
                   }
                 }
               });
}

inline void compute(Target /*tag*/, const op::ResizeGradient& call) {
  const Grid inputs = Grid::of(call.dx);
  const Grid outputs = Grid::of(call.dy);
  const Index channels = call.dx.dim(3);
  const Index stride = call.dy.dim(3);
  const Real* const dy = call.dy.data<Real>();
  Real* const dx = call.dx.data<Real>();
  const bool aligned = call.align_corners;
  const auto across = lerp_taps<Real>(inputs.width, outputs.width, aligned);
  const Index line = outputs.width * channels;
  parallel_for(inputs.images * inputs.height, 4 * line, [=, columns = across.data()](Index begin, Index end) {
    Real* const between = task_scratch<Real>(line);
    for (Index row = begin; row < end; ++row) {
      const Index y = row % inputs.height;
      std::fill_n(between, line, Real{0});
      const Span readers = kernels::blended_into(y, inputs.height, outputs.height, aligned);
      for (Index reader = readers.begin; reader < readers.end; ++reader) {
        const Real weight = kernels::LerpTaps<Real>::of(reader, inputs.height, outputs.height, aligned).weight_of(y);
        const Real* from = dy + outputs.index(row / inputs.height, reader, 0) * stride;
        const Index run = stride == channels ? line : channels;
        for (Index at = 0; at < line; at += run, from += stride) add_row(between + at, from, weight, run);
      }
      Real* const to = dx + row * inputs.width * channels;
      std::fill_n(to, inputs.width * channels, Real{0});
      for (Index column = 0; column < outputs.width; ++column) {
        const auto [low, high, fraction] = columns[column];
        if (channels == 1) {
          to[low] += (1 - fraction) * between[column];
          to[high] += fraction * between[column];
        } else {
          add_row(to + low * channels, between + column * channels, 1 - fraction, channels);
          add_row(to + high * channels, between + column * channels, fraction, channels);
        }
      }
    }
  });
}
