// A direct convolution in a low-precision format. Rows are quantised on their way into the GEMM.
namespace lowp {

/// A word's row in the panel that holds `column`.
GRAPHDEPTH_ELEMENT Real* row_of(const LowpWeights& filter, Index column, Index word) {
  return filter.panels.data() + column / panel * filter.panel_size + word * panel;
}

/// Weights that are stored as the words that `Format` multiplies.
template <class Format_>
struct StoredWords {
  using Format = Format_;
  static constexpr Index max_words = std::numeric_limits<int>::max();

  const LowpWeights& filter;

  Index words() const { return filter.words; }
  const Real* stored(Index column, Index word) const { return row_of(filter, column, word); }
  static Index scratch_size(Index /*words*/, Index /*columns*/) { return 0; }
  /// The first of a block's panels, and the distance between them.
  std::pair<const Real*, Index> block(Span columns, Span words, Real* /*scratch*/) const {
    return {stored(columns.begin, words.begin), filter.panel_size};
  }
};

/// Encodes `channels` of a tile's rows of the matrix that `x` stands for. Channels past its end are zeros in `spare`.
template <class Format>
[[gnu::noinline]] void encode_patches(const Im2col<Real>& x, Span rows, Span channels, const winograd::Planes& spare,
                                      Real* to, Index row_stride) {
  const Span present{channels.begin, std::min(channels.end, x.tap_count() * x.k_size)};
  const bool in_place = x.tap_count() == 1 && present.end == channels.end;
  if (!in_place) read_patches(x, rows, present, spare);
  Pixel pixel = x.outputs.pixel(rows.begin);
  const Real* sources[tile_rows];
  for (Index i = 0; i < rows.end - rows.begin; ++i, x.outputs.advance(pixel))
    sources[i] = in_place ? x.at(pixel, x.taps[0]) + channels.begin : spare.data + i * spare.row_stride;
  encode_rows<Format>(sources, rows.end - rows.begin, channels.end - channels.begin, to, row_stride);
}

/// The block of a GEMM in `rows` and `columns`, summed over `words`.
template <class Weights>
void gemm_block(const Im2col<Real>& x, const Weights& weights, const Epilogue<Real>& to, Span rows, Span columns,
                Span words) {
  using Format = typename Weights::Format;
  const Index k_size = words.end - words.begin;
  const Index height = rows.end - rows.begin;
  const Index row_stride = odd_lines(k_size + 2);
  const Span channels{Format::channels_per_word * words.begin, Format::channels_per_word * words.end};
  constexpr Index block_words = 4096 * lanes;  // of weights, which stay in the cache while the rows go by
  const Index block_width = round_up(std::min(columns.end - columns.begin, ceil_div(block_words, k_size)), panel);
  winograd::Planes spare(tile_rows, channels.end - channels.begin);
  spare.data = task_scratch<Real>(spare.plane_stride + height * row_stride + weights.scratch_size(k_size, block_width));
  Real* const a = spare.data + spare.plane_stride;
  std::fill(spare.data, a, Real{0});

  for (Index first = columns.begin; first < columns.end; first += block_width) {
    const Span block{first, std::min(columns.end, first + block_width)};
    const Index steps = ceil_div(block.end - block.begin, panel) * k_size;
    const auto [b, panel_stride] = weights.block(block, words, a + height * row_stride);
    const Index block_size = weights.stored(block_width, 0) - weights.stored(0, 0);
    Pixel pixel = x.outputs.pixel(rows.begin);
    for (Index row = 0; row < height; row += tile_rows) {
      const Index count = std::min(tile_rows, height - row);
      const Real* sources[tile_rows];
      Index offsets[tile_rows];
      for (Index i = 0; i < tile_rows; ++i, x.outputs.advance(pixel)) {
        sources[i] = a + (row + std::min(i, count - 1)) * row_stride;
        offsets[i] = to.offset(pixel);
      }
      // The first block's tiles each fetch the next one's input, and later ones each a part of the next block's
      // weights.
      Prefetch prefetch = Prefetch::of(weights.stored(block.end, 0) + block_size * row / height,
                                       block_size * tile_rows / height, steps);
      if (first == columns.begin) {
        encode_patches<Format>(x, {rows.begin + row, rows.begin + row + count}, channels, spare, a + row * row_stride,
                               row_stride);
        prefetch = Prefetch::of_next_rows(x, pixel, steps);
      }
      for (Index column = block.begin; column < block.end; column += panel) {
        GemmTile job = GemmTile::into(to, {column, block.end}, words.begin == 0, words.end == weights.words());
        job.rows = count;
        job.offsets = offsets;
        job.a = sources;
        job.k_size = k_size;
        job.b = b + (column - first) / panel * panel_stride;
        with_panel_width<GemmTile::Kernel<Format>>(job.columns, job, prefetch);
      }
    }
  }
}

/// Splits a GEMM among the threads as `task(rows, columns)`. Each group of columns encodes its rows again, so there are
/// several only when the rows are too few to split.
inline void parallel_blocks(Index rows, Index max_rows, Index columns, FunctionRef<void(Span, Span)> task) {
  const Index threads = thread_pool().threads();
  const Index chunks = std::min(round_up(ceil_div(rows, max_rows), threads), ceil_div(rows, 4 * tile_rows));
  const Index groups = std::min(ceil_div(threads, chunks), ceil_div(columns, panel));
  thread_pool().run(chunks * groups, [&](Index i) {
    task(part_of(rows, chunks, i / groups, tile_rows), part_of(columns, groups, i % groups, panel));
  });
}

template <class Weights>
[[gnu::noinline]] void gemm(const Im2col<Real>& x, const Weights& weights, const Epilogue<Real>& to) {
  constexpr Index max_rows = 144;
  const Index passes = ceil_div(weights.words(), Weights::max_words);
  parallel_blocks(x.outputs.pixels(), max_rows, to.columns, [&](Span rows, Span columns) {
    for (Index pass = 0; pass < passes; ++pass)
      gemm_block(x, weights, to, rows, columns, part_of(weights.words(), passes, pass, lanes));
  });
}

/// Fills a filter from float panels, a vector of columns at a time. `fill(row, to, words)` reads their row k as
/// `row(k)`, which is zero past the end, writes word k at to + k * panel, and gives their scales.
template <class Fill>
LowpWeights quantize_panels(const Packed<Real>& weights, Index columns, WeightFormat weight_format,
                            Index channels_per_word, const Fill& fill) {
  const Index k_size = weights.panel_size / panel;
  LowpWeights filter(weight_format, panel, columns, words_for(k_size, channels_per_word));
  const auto fill_columns = [&](Index begin, Index end) {
    for (Index column = begin; column < end; column += lanes) {
      const Real* const from = &weights.panels[column / panel * weights.panel_size + column % panel];
      const auto row = [=](Index k) { return k < k_size ? load(from + k * panel) : Value{}; };
      store(&filter.scales[column], fill(row, row_of(filter, column, 0) + column % panel, filter.words));
    }
  };
  parallel_for(columns, k_size, fill_columns, panel);
  return filter;
}

/// What Winograd's method in 16-bit integers does with the inputs. A filter's transform may leave out `Filter`'s
/// fractions, which go into the inputs' scales.
template <class Points_, class Filter>
struct Int16Inputs {
  using Arithmetic = Int16;
  using Points = Points_;
  static constexpr Index channels_per_word = 2;

  static winograd::Planes input_planes(Index tiles, Index words) { return {tiles, words + lanes}; }

  [[gnu::noinline]] static void transform_inputs(const Im2col<Real>& x, const Grid& all_tiles, Span tiles,
                                                 Span channels, const winograd::Planes& to) {
    using namespace winograd;
    const Index count = channels.end - channels.begin;
    constexpr Index stride = odd_lines(2 * max_pass_words);
    alignas(64) Real floats[positions * stride];
    Planes one(1, count);
    one.data = floats;
    one.plane_stride = stride;
    for (Index tile = tiles.begin; tile < tiles.end; ++tile) {
      transform_map<Input<Points>>(x, x.taps[0], all_tiles, {tile, tile + 1}, channels, one);
      Real* const row = to.data + (tile - tiles.begin) * to.row_stride;
      encode_block<Int16>(floats, stride, positions, count, row, to.plane_stride);
      for (Index i = 0; i < positions; ++i)
        row[i * to.plane_stride + count / 2] *= Filter::fractions[i / 6] * Filter::fractions[i % 6];
    }
  }
};

}  // namespace lowp
