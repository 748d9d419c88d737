// Winograd's method in bytes, at twice the rate of 16-bit integers. Each of the 36 positions has its own scales, which
// cannot be found on the way, so the filter is transformed once and kept.
namespace lowp {

class Int8Winograd {
 public:
  /// Narrower layers spend their time in the transforms, and smaller maps gain too little for the larger filter.
  static bool suits(const Im2col<Real>& x, const Epilogue<Real>& to) {
    return x.k_size >= 64 && to.columns >= 64 && winograd::tiles_of(to.grid).pixels() >= 18;
  }

  Int8Winograd(const Im2col<Real>& x, const LowpWeights& weights, const Epilogue<Real>& to)
      : x_(x), to_(to), filter_(weights.transformed->get([&] { return transform_filter(weights); }).data()) {}

  [[gnu::noinline]] void run() const {
    constexpr Index max_tiles = 48;
    parallel_blocks(tiles_.pixels(), max_tiles, to_.columns,
                    [&](Span tiles, Span columns) { run_task(tiles, columns); });
  }

 private:
  using Format = Scaled<Int8>;
  static constexpr Index positions = winograd::positions;

  Index block_at(Index column, Index position) const {
    return (column / panel * positions + position) * Format::panel_size(words_) + column % panel;
  }

  [[gnu::noinline]] Buffer<Real> transform_filter(const LowpWeights& weights) const {
    Buffer<Real> filter(block_at(round_up(to_.columns, panel), 0));
    const auto transform_columns = [&](Index begin, Index end) {
      const Index stride = odd_lines(Format::channels_per_word * words_ * lanes);
      const auto floats = Buffer<Real>::zeros(positions * stride);
      for (Index column = begin; column < end; column += lanes) {
        for (Index k = 0; k < x_.k_size; ++k) {
          winograd::transform_square<winograd::Filter>(
              [&](int tap) { return quantized_values(weights, column, tap * x_.k_size + k); },
              [&](int position, Value v) { winograd::store_ahead(&floats[position * stride + k * lanes], v); });
        }
        for (Index position = 0; position < positions; ++position) {
          const Real* const rows = &floats[position * stride];
          Format::encode_columns([=](Index k) { return load(rows + k * lanes); }, &filter[block_at(column, position)],
                                 words_);
        }
      }
    };
    parallel_for(to_.columns, positions * x_.k_size, transform_columns, panel);
    return filter;
  }

  /// `one` has room for a tile's floats.
  [[gnu::noinline]] void transform_inputs(Span tiles, const winograd::Planes& one, const winograd::Planes& to) const {
    using namespace winograd;
    const Index channels = Format::channels_per_word * words_;
    for (Index i = 0; i < positions; ++i)
      std::fill_n(one.data + i * one.plane_stride + x_.k_size, channels - x_.k_size, Real{0});
    for (Index tile = tiles.begin; tile < tiles.end; ++tile) {
      transform_map<Input<AccuratePoints>>(x_, x_.taps[0], tiles_, {tile, tile + 1}, {0, x_.k_size}, one);
      Real* const row = to.data + (tile - tiles.begin) * to.row_stride;
      encode_block<Format>(one.data, one.plane_stride, positions, channels, row, to.plane_stride);
    }
  }

  void run_task(Span tiles, Span columns) const {
    const Index rows = tiles.end - tiles.begin;
    winograd::Planes inputs(rows, odd_lines(words_ + 2));
    winograd::Planes sums(rows, panel);
    winograd::Planes one(1, 0);
    one.plane_stride = odd_lines(Format::channels_per_word * words_);
    inputs.data = task_scratch<Real>(inputs.size() + std::max(sums.size(), one.size()));
    one.data = sums.data = inputs.data + inputs.size();
    transform_inputs(tiles, one, inputs);
    for (Index column = columns.begin; column < columns.end; column += panel) {
      const Span block{column, std::min(columns.end, column + panel)};
      for (Index position = 0; position < positions; ++position) {
        Prefetch prefetch = Prefetch::of(filter_ + block_at(column, position + 1), Format::panel_size(words_),
                                         ceil_div(rows, tile_rows) * words_);
        BlockGemm<Format>{.a = inputs.data + position * inputs.plane_stride,
                          .a_row_stride = inputs.row_stride,
                          .a_step = 1,
                          .b = filter_ + block_at(column, position),
                          .b_step = panel,
                          .y = sums.data + position * sums.plane_stride,
                          .y_stride = panel,
                          .rows = rows,
                          .columns = block.end - block.begin,
                          .k_size = words_,
                          .accumulate = false}(prefetch);
      }
      winograd::write_tiles<winograd::AccuratePoints>(sums, to_, tiles, block);
    }
  }

  const Im2col<Real>& x_;
  const Epilogue<Real>& to_;
  Grid tiles_ = winograd::tiles_of(to_.grid);
  Index words_ = words_for(x_.k_size, Format::channels_per_word);
  const Real* filter_;  ///< [panel][position][a panel of `Format`]
};

}  // namespace lowp
