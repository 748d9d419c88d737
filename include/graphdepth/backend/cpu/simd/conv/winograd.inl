// A 3x3 convolution as 36 GEMMs. The weights stay in their nine taps and are transformed on the way, which
// takes a quarter of the memory traffic and serves training, where they change at every step, as well as inference.
namespace winograd {

/// The K of each GEMM. Rounding errors grow with it, and the inputs' planes must stay in the cache.
inline constexpr Index max_pass_words = 64;

/// The steps of the convolution that depend on its number format.
struct FloatSteps {
  using Arithmetic = FloatArithmetic;
  using Points = AccuratePoints;
  static constexpr Index channels_per_word = 1;

  const Packed<Real>& weights;

  static Planes input_planes(Index tiles, Index words) { return {tiles, words}; }

  static void transform_inputs(const Im2col<Real>& x, const Grid& all_tiles, Span tiles, Span channels,
                               const Planes& to) {
    transform_map<Input<Points>>(x, x.taps[0], all_tiles, tiles, channels, to);
  }

  /// The row of `word` in a panel's first tap.
  const Real* taps(Index column, Index word) const {
    return weights.panels.data() + column / panel * weights.panel_size + word * panel;
  }

  /// to [36][words][panel]
  [[gnu::noinline]] void transform_filter(Index column, Span words, Index columns, Real* to, Index plane_stride) const {
    const Real* const from = taps(column, words.begin);
    const Index tap_stride = weights.panel_size / 9;
    for (Index row = 0; row < (words.end - words.begin) * panel; row += panel) {
      for (Index at = row; at < row + columns; at += lanes) {
        transform_square<Filter>([&](int tap) { return load(from + tap * tap_stride + at); },
                                 [&](int position, Value v) { store_ahead(to + position * plane_stride + at, v); });
      }
    }
  }
};

template <class Points>
[[gnu::noinline]] void write_tiles(const Planes& sums, const Epilogue<Real>& shared, Span tiles, Span columns) {
  const Epilogue<Real> to = shared;
  const Grid all_tiles = tiles_of(to.grid);
  const Index stride = sums.plane_stride;
  const Real* row = sums.data;
  Pixel tile = all_tiles.pixel(tiles.begin);
  for (Index i = tiles.begin; i < tiles.end; ++i, all_tiles.advance(tile), row += sums.row_stride) {
    Index offsets[16];
    for (int cell = 0; cell < 16; ++cell) {
      const Pixel pixel{tile.image, 4 * tile.y + cell / 4, 4 * tile.x + cell % 4};
      offsets[cell] = to.grid.contains(pixel.y, pixel.x) ? to.offset(pixel) : -1;
    }
    for (Index c = columns.begin; c < columns.end; c += lanes) {
      const Real* const from = row + c - columns.begin;
      const Value scale = to.scale != nullptr ? load(to.scale + c) : splat(1);
      const Value bias = to.bias != nullptr ? load(to.bias + c) : Value{};
      const auto write = [&](int cell, Value v) {
        if (offsets[cell] < 0) return;
        v = v * scale + (to.addend != nullptr ? bias + load(to.addend + offsets[cell] + c) : bias);
        store(to.y + offsets[cell] + c, to.relu ? relu(v) : v);
      };
      transform_square<Output<Points>>([&](int position) { return load(from + position * stride); }, write);
    }
  }
}

/// Of `x` only the first tap counts, as the corner of the window.
template <class Steps>
class Convolution {
 public:
  Convolution(const Im2col<Real>& x, const Steps& steps, const Epilogue<Real>& to) : x_(x), steps_(steps), to_(to) {}

  [[gnu::noinline]] void run() {
    const WinogradSplit split(tiles_.pixels(), to_.columns, tile_rows, panel);
    // Weights that many chunks use are transformed once, ahead.
    if (split.chunks > 4) {
      filters_ = Buffer<Real>(passes_ * panels_ * positions * filter_stride_);
      thread_pool().run(passes_ * panels_, [&](Index i) {
        transform_filter(i / panels_, i % panels_ * panel, filter_ahead(i / panels_, i % panels_ * panel));
      });
    }
    thread_pool().run(split.groups * split.chunks, [&](Index task) {
      run_task(part_of(tiles_.pixels(), split.chunks, task % split.chunks, tile_rows),
               part_of(to_.columns, split.groups, task / split.chunks, panel));
    });
  }

 private:
  Span words_of(Index pass) const { return {pass * pass_words_, std::min(words_, (pass + 1) * pass_words_)}; }

  Real* filter_ahead(Index pass, Index column) const {
    return &filters_[(pass * panels_ + column / panel) * positions * filter_stride_];
  }

  void transform_filter(Index pass, Index column, Real* block) const {
    steps_.transform_filter(column, words_of(pass), std::min(panel, to_.columns - column), block, filter_stride_);
  }

  void run_task(Span tiles, Span columns) const {
    const Index rows = tiles.end - tiles.begin;
    Planes inputs = Steps::input_planes(rows, pass_words_);
    Planes sums(rows, columns.end - columns.begin);
    inputs.data = task_scratch<Real>(inputs.size() + sums.size() + positions * filter_stride_);
    sums.data = inputs.data + inputs.size();
    const bool ahead = filters_.data() != nullptr;
    for (Index pass = 0; pass < passes_; ++pass) {
      const Span words = words_of(pass);
      Steps::transform_inputs(x_, tiles_, tiles,
                              {words.begin * Steps::channels_per_word, words.end * Steps::channels_per_word}, inputs);
      for (Index column = columns.begin; column < columns.end; column += panel) {
        Real* const filter = ahead ? filter_ahead(pass, column) : sums.data + sums.size();
        if (!ahead) transform_filter(pass, column, filter);
        const bool last = column + panel >= columns.end;
        const auto* const next_taps =
            last ? steps_.taps(columns.begin, words.end) : steps_.taps(column + panel, words.begin);
        for (Index position = 0; position < positions; ++position) {
          // Each GEMM prefetches the next one's filter, or a quarter of one of the taps that are transformed next.
          const Index steps = ceil_div(rows, tile_rows) * pass_words_;
          const Index row_size = (steps_.taps(0, 2) - steps_.taps(0, 0)) / 2;
          Prefetch prefetch =
              ahead ? Prefetch::of(filter + (position + 1) * filter_stride_, pass_words_ * panel, steps)
                    : Prefetch::of(next_taps + (position / 4 * words_ + position % 4 * pass_words_ / 4) * row_size,
                                   pass_words_ / 4 * row_size, steps);
          BlockGemm<typename Steps::Arithmetic>{.a = inputs.data + position * inputs.plane_stride,
                                                .a_row_stride = inputs.row_stride,
                                                .a_step = 1,
                                                .b = filter + position * filter_stride_,
                                                .b_step = panel,
                                                .y = sums.data + position * sums.plane_stride + column - columns.begin,
                                                .y_stride = sums.row_stride,
                                                .rows = rows,
                                                .columns = std::min(panel, columns.end - column),
                                                .k_size = words.end - words.begin,
                                                .accumulate = pass > 0}(prefetch);
        }
      }
    }
    write_tiles<typename Steps::Points>(sums, to_, tiles, columns);
  }

  const Im2col<Real>& x_;
  Steps steps_;
  const Epilogue<Real>& to_;
  Grid tiles_ = tiles_of(to_.grid);
  Index panels_ = ceil_div(to_.columns, panel);
  Index words_ = x_.k_size / Steps::channels_per_word;
  Index pass_words_ = std::min(max_pass_words, words_);
  Index passes_ = ceil_div(words_, pass_words_);
  Index filter_stride_ = odd_lines(pass_words_ * panel);
  Buffer<Real> filters_;
};

}  // namespace winograd
