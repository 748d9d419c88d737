// Convolutions with 8-bit weights. Processors multiply pairs of 16-bit integers and add them in one instruction, at
// twice the rate of floats. Each row of activations gets its own scale on the way into a product, so nothing is
// calibrated and nothing clips. Two 16-bit numbers make a word, which is stored and moved as a float would be.
namespace quantized {

using Shorts = std::int16_t __attribute__((vector_size(GRAPHDEPTH_VECTOR_BYTES)));
using Bits = std::uint32_t __attribute__((vector_size(GRAPHDEPTH_VECTOR_BYTES)));
using Narrow = std::int8_t __attribute__((vector_size(GRAPHDEPTH_VECTOR_BYTES / 2)));

/// The channels in one vector of words. Word i of them holds channels i and lanes + i.
inline constexpr Index group = 2 * lanes;
/// A row's L2 norm. Those of the weights' columns stay under 2^31 over this, so no sum can overflow.
inline constexpr Real row_norm = 30'000;

/// Adds to each 32-bit sum the two products of its lane's halves.
GRAPHDEPTH_ELEMENT Value add_pairs(Value sum, Mask left, Value right) {
#if GRAPHDEPTH_VECTOR_BYTES > 16
  // Given builtins, g++ multiplies a whole tile before it adds, and runs out of registers.
  Value products;
  asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+v"(sum), "=&v"(products) : "v"(left), "v"(right));
  return sum;
#elif defined(__x86_64__)
  return Value(Mask(sum) + __builtin_ia32_pmaddwd128(Shorts(left), Shorts(right)));
#else
  const Mask lows = (Mask(Bits(left) << 16) >> 16) * (Mask(Bits(right) << 16) >> 16);
  return Value(Mask(sum) + lows + (left >> 16) * (Mask(right) >> 16));
#endif
}

/// A row of the left operand is its words, then its scale.
struct Arithmetic {
  template <int vectors>
  GRAPHDEPTH_ELEMENT static void add_products(Value (&sums)[vectors], const Real* left, const Value (&right)[vectors]) {
    std::int32_t word = 0;
    __builtin_memcpy(&word, left, sizeof word);
    Mask pair = Mask{} + word;
#if GRAPHDEPTH_VECTOR_BYTES == 32
    // Two multiplications in a row keep the additions off the multipliers' ports, and reusing `pair` fits the
    // registers.
    if constexpr (vectors == 2) {
      Value first;
      asm("vpmaddwd %4, %2, %3\n\tvpmaddwd %5, %2, %2\n\tvpaddd %3, %0, %0\n\tvpaddd %2, %1, %1"
          : "+x"(sums[0]), "+x"(sums[1]), "+&x"(pair), "=&x"(first)
          : "x"(right[0]), "x"(right[1]));
      return;
    }
#endif
    GRAPHDEPTH_UNROLL
    for (int v = 0; v < vectors; ++v) sums[v] = add_pairs(sums[v], pair, right[v]);
  }
  GRAPHDEPTH_ELEMENT static Value total(Value sum, const Real* row_end) {
    return __builtin_convertvector(Mask(sum), Value) * *row_end;
  }
};

/// Writes `count` values, a multiple of `group`, as a row that stands for them times `factor`.
GRAPHDEPTH_ELEMENT void quantize_row(const Real* from, Index count, Real factor, Real* to) {
  Value even{};
  Value odd{};
  for (Index c = 0; c < count; c += group) {
    even += load(from + c) * load(from + c);
    odd += load(from + c + lanes) * load(from + c + lanes);
  }
  const Value norm = sqrt(splat(across_lanes(Reduction::sum, even + odd) + std::numeric_limits<Real>::min()));
  const Value gain = row_norm / norm;
  constexpr Real rounder = 0x1.8p23;  // adding it leaves the nearest integer in the low bits
  for (Index c = 0; c < count; c += group) {
    const auto low = Bits(load(from + c) * gain + rounder);
    const auto high = Bits(load(from + c + lanes) * gain + rounder);
    store(to + c / 2, Value((low & 0xffff) | high << 16));
  }
  to[count / 2] = norm[0] * (factor / row_norm);
}

GRAPHDEPTH_ELEMENT Shorts widen(const std::int8_t* from) {
  Narrow bytes;
  __builtin_memcpy(&bytes, from, sizeof bytes);
#if GRAPHDEPTH_VECTOR_BYTES > 16
  Shorts wide;
  asm("vpmovsxbw %1, %0" : "=v"(wide) : "vm"(bytes));  // g++ 12 would take three instructions
  return wide;
#else
  return __builtin_convertvector(bytes, Shorts);
#endif
}

inline const std::int8_t* row_of(const QuantizedFilter& filter, Index column, Index word) {
  return filter.panels.data() + (column / panel * filter.words + word) * 2 * panel;
}

/// The part of a product in `rows` and `columns`, summed over `words`.
inline void multiply_block(const Patches<Real>& x, const QuantizedFilter& filter, const Destination<Real>& to,
                           Span rows, Span columns, Span words) {
  const Index depth = words.end - words.begin;
  const Index height = rows.end - rows.begin;
  const Index row_stride = odd_lines(depth + 1);
  const Span channels{2 * words.begin, std::min(2 * words.end, x.tap_count() * x.depth)};
  constexpr Index block_words = 1 << 15;  // of weights, widened for all the rows
  const Index block_width = round_up(std::min(columns.end - columns.begin, ceil_div(block_words, depth)), panel);
  Real* const b = task_scratch<Real>(depth * block_width + 2 * depth + height * row_stride);
  winograd::Planes gathered(1, 2 * depth);
  gathered.data = b + depth * block_width;
  Real* const a = gathered.data + 2 * depth;
  Index* const offsets = task_scratch<Index>(height);

  std::fill_n(gathered.data, 2 * depth, Real{0});
  const bool in_one_tap = x.tap_count() == 1 && channels.end == 2 * words.end;
  Pixel pixel = x.outputs.pixel(rows.begin);
  for (Index i = 0; i < height; ++i, x.outputs.advance(pixel)) {
    if (!in_one_tap) read_patches(x, {rows.begin + i, rows.begin + i + 1}, channels, gathered);
    quantize_row(in_one_tap ? x.at(pixel, x.taps[0]) + channels.begin : gathered.data, 2 * depth, 1,
                 a + i * row_stride);
    offsets[i] = to.offset(pixel);
  }

  for (Index first = columns.begin; first < columns.end; first += block_width) {
    const Span block{first, std::min(columns.end, first + block_width)};
    for (Index column = block.begin; column < block.end; column += panel) {
      const std::int8_t* const from = row_of(filter, column, words.begin);
      Real* const widened = b + (column - first) * depth;
      for (Index at = 0; at < depth * panel; at += lanes) store(widened + at, Value(widen(from + 2 * at)));
    }
    for (Index row = 0; row < height; row += tile_rows) {
      const Real* sources[tile_rows];
      for (Index i = 0; i < tile_rows; ++i) sources[i] = a + std::min(row + i, height - 1) * row_stride;
      for (Index column = block.begin; column < block.end; column += panel) {
        ProductTile job = ProductTile::into(to, {column, block.end}, words.begin == 0, words.end == filter.words);
        job.rows = std::min(tile_rows, height - row);
        job.offsets = offsets + row;
        job.a = sources;
        job.depth = depth;
        job.b = b + (column - first) * depth;
        // Between them, the tiles fetch the weights of the next block.
        Prefetch prefetch = Prefetch::of(row_of(filter, column + block_width, words.begin + row * depth / height),
                                         2 * panel * tile_rows, height);
        with_panel_width<ProductTile::Kernel<Arithmetic>>(job.columns, job, prefetch);
      }
    }
  }
}

[[gnu::noinline]] inline void multiply(const Patches<Real>& x, const QuantizedFilter& filter,
                                       const Destination<Real>& to) {
  constexpr Index most_rows = 144;
  constexpr Index most_words = 512;
  const Index rows = x.outputs.pixels();
  const Index threads = thread_pool().threads();
  const Index passes = ceil_div(filter.words, most_words);
  // Each group of columns quantises its rows again, so there are several only when the rows are too few to share.
  const Index chunks = std::min(round_up(ceil_div(rows, most_rows), threads), ceil_div(rows, 4 * tile_rows));
  const Index groups = std::min(ceil_div(threads, chunks), ceil_div(to.columns, panel));
  thread_pool().run(chunks * groups, [&](Index i) {
    for (Index pass = 0; pass < passes; ++pass) {
      multiply_block(x, filter, to, part_of(rows, chunks, i / groups, tile_rows),
                     part_of(to.columns, groups, i % groups, panel), part_of(filter.words, passes, pass, lanes));
    }
  });
}

/// Winograd's method, at points for which the filter's transform is exact in 16 bits: at most 49 times 127.
struct WinogradSteps {
  using Arithmetic = quantized::Arithmetic;
  using Points = winograd::Points<4, 16>;
  static constexpr Index channels_per_word = 2;

  /// Without its fractions, which go into the scales of the inputs.
  struct Filter {
    static constexpr int from = 3, to = 6;
    static constexpr Real fractions[to] = {Points::at_zero, Points::at_near / 4, Points::at_near / 4,
                                           Points::at_far,  Points::at_far,      1};
    GRAPHDEPTH_ELEMENT static void apply(const Value* words, Value* u) {
      const auto g = [&](int i) { return Shorts(words[i]); };
      u[0] = words[0];
      u[1] = Value(4 * g(0) + g(2) + 2 * g(1));
      u[2] = Value(4 * g(0) + g(2) - 2 * g(1));
      u[3] = Value(g(0) + 4 * g(2) + 2 * g(1));
      u[4] = Value(g(0) + 4 * g(2) - 2 * g(1));
      u[5] = words[2];
    }
  };

  const QuantizedFilter& weights;

  static winograd::Planes input_planes(Index tiles, Index words) { return {tiles, words + lanes}; }

  [[gnu::noinline]] static void transform_inputs(const Patches<Real>& x, const Grid& all_tiles, Span tiles,
                                                 Span channels, const winograd::Planes& to) {
    using namespace winograd;
    const Index count = channels.end - channels.begin;
    constexpr Index stride = odd_lines(2 * most_pass_words);
    alignas(64) Real floats[positions * stride];
    Planes one(1, count);
    one.data = floats;
    one.plane_stride = stride;
    for (Index tile = tiles.begin; tile < tiles.end; ++tile) {
      transform_map<Input<Points>>(x, x.taps[0], all_tiles, {tile, tile + 1}, channels, one);
      Real* const row = to.data + (tile - tiles.begin) * to.row_stride;
      for (Index i = 0; i < positions; ++i) {
        quantize_row(floats + i * one.plane_stride, count, Filter::fractions[i / 6] * Filter::fractions[i % 6],
                     row + i * to.plane_stride);
      }
    }
  }

  const std::int8_t* taps(Index column, Index word) const { return row_of(weights, column, word); }

  [[gnu::noinline]] void transform_filter(Index column, Span words, Index /*columns*/, Real* to,
                                          Index plane_stride) const {
    const std::int8_t* const from = taps(column, words.begin);
    const Index tap_stride = weights.words / 9 * 2 * panel;
    for (Index at = 0; at < (words.end - words.begin) * panel; at += lanes) {
      winograd::transform_square<Filter>(
          [&](int tap) { return Value(widen(from + tap * tap_stride + 2 * at)); },
          [&](int position, Value v) { winograd::store_ahead(to + position * plane_stride + at, v); });
    }
  }
};

}  // namespace quantized

inline std::shared_ptr<const op::PreparedFilter> quantize_filter(Target /*tag*/, const View& weight) {
  return std::make_shared<QuantizedFilter>(weight, lanes, panel);
}

inline void convolve_quantized(Target /*tag*/, const op::Convolve& call, const QuantizedFilter& filter) {
  require(filter.panel_width == panel, "conv2d: another device prepared this filter");
  auto to = Destination<Real>::of(call);
  to.gain = filter.scales.data();
  const auto patches = Patches<Real>::of_window(call.x, call.window, to.grid);
  if (winograd::suits(call.window, to.grid, call.x.dim(3), to.columns) && call.x.dim(3) % quantized::group == 0) {
    winograd::Convolution<quantized::WinogradSteps>(patches, {filter}, to).run();
  } else {
    quantized::multiply(patches, filter, to);
  }
}
