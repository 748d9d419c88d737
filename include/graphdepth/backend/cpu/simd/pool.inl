// Max and average pooling, and their gradients.

/// g++ widens vectors only by doubling; in one step it would go lane by lane.
GRAPHDEPTH_ELEMENT Mask widened(Bytes bytes) {
  using Doubled = std::uint16_t __attribute__((vector_size(2 * lanes)));
  return __builtin_convertvector(__builtin_convertvector(bytes, Doubled), Mask);
}

inline void compute(Target /*tag*/, const op::Pool& call) {
  const Grid inputs = Grid::of(call.x);
  const Grid outputs = Grid::of(call.y);
  const Index channels = call.x.dim(3);
  const Real* const x = call.x.data<Real>();
  Real* const y = call.y.data<Real>();
  auto* const winners = call.argmax.data<std::uint8_t>();
  const Window window = call.window;
  const bool average = call.pooling == Pooling::average;
  parallel_for(outputs.pixels(), channels * window.taps(), [=](Index begin, Index end) {
    struct Source {
      const Real* pixel;
      int tap;
    };
    auto* const sources = task_scratch<Source>(window.taps());
    Pixel pixel = outputs.pixel(begin);
    for (Index at = begin * channels; at < end * channels; at += channels, outputs.advance(pixel)) {
      const Index top = window.rows.input(pixel.y, 0);
      const Index left = window.columns.input(pixel.x, 0);
      const Span down{std::max<Index>(0, -top), std::min(window.rows.size, inputs.height - top)};
      const Span right{std::max<Index>(0, -left), std::min(window.columns.size, inputs.width - left)};
      Index count = 0;
      for (Index r = down.begin; r < down.end; ++r) {
        for (Index s = right.begin; s < right.end; ++s) {
          sources[count++] = {x + inputs.index(pixel.image, top + r, left + s) * channels,
                              int(r * window.columns.size + s)};
        }
      }
      for (Index c = 0; c < channels; c += lanes) {
        const Index n = channels - c;
        Value result = load(sources[0].pixel + c, n);
        Mask argmax = Mask{} + sources[0].tap;
        if (average) {
          for (Index i = 1; i < count; ++i) result += load(sources[i].pixel + c, n);
          result /= Real(window.taps());
        }
        for (Index i = 1; i < count && !average; ++i) {
          const Value v = load(sources[i].pixel + c, n);
          const Mask wins = nan(v) | (v > result);
          argmax = wins ? Mask{} + sources[i].tap : argmax;
          result = wins ? v : result;
        }
        store(y + at + c, result, n);
        if (winners == nullptr) continue;
        const Bytes taps = __builtin_convertvector(argmax, Bytes);
        n >= lanes ? std::memcpy(winners + at + c, &taps, lanes) : std::memcpy(winners + at + c, &taps, n);
      }
    }
  });
}

inline void compute(Target /*tag*/, const op::PoolGradient& call) {
  const Grid inputs = Grid::of(call.dx);
  const Grid outputs = Grid::of(call.dy);
  const Index channels = call.dx.dim(3);
  const Real* const dy = call.dy.data<Real>();
  const auto* const winners = call.argmax.data<std::uint8_t>();
  Real* const dx = call.dx.data<Real>();
  const Window window = call.window;
  const bool average = call.pooling == Pooling::average;
  const auto add_gradient = [=](Real* to, Index from, int tap) {
    for (Index c = 0; c < channels; c += lanes) {
      const Index n = channels - c;
      Value gradient = load(dy + from + c, n);
      if (average) {
        gradient /= Real(window.taps());
      } else {
        Bytes taps{};
        n >= lanes ? std::memcpy(&taps, winners + from + c, lanes) : std::memcpy(&taps, winners + from + c, n);
        gradient = widened(taps) == tap ? gradient : Value{};
      }
      store(to + c, load(to + c, n) + gradient, n);
    }
  };
  // A thread owns whole rows of dx, so it may add into them in any pattern.
  const Index line = inputs.width * channels;
  parallel_for(inputs.images * inputs.height, line * window.taps(), [=](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      std::fill_n(dx + row * line, line, Real{0});
      for (Index r = 0; r < window.rows.size; ++r) {
        const Index y = window.rows.output(row % inputs.height, r, outputs.height);
        for (Index x = 0; x < outputs.width && y >= 0; ++x) {
          for (Index s = 0; s < window.columns.size; ++s) {
            const Index column = window.columns.input(x, s);
            if (column < 0 || column >= inputs.width) continue;
            add_gradient(dx + row * line + column * channels, outputs.index(row / inputs.height, y, x) * channels,
                         int(r * window.columns.size + s));
          }
        }
      }
    }
  });
}
