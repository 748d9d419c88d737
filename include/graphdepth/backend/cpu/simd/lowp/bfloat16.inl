// Convolutions whose weights and inputs are rounded to bfloat16, and summed in float32. Winograd's method magnifies
// rounding too much for bfloat16's eight digits, so its products use all 16 bits, as integers.
namespace lowp {

/// winograd::Filter with each row scaled so that no result is larger than the largest tap.
struct BoundedFilter : winograd::AccuratePoints {
  static constexpr int from = 3, to = 6;
  static constexpr Real near_sum = 1 + near + near2, far_sum = 1 + far + far2;
  static constexpr Real fractions[to] = {at_zero,          at_near * near_sum, at_near * near_sum,
                                         at_far * far_sum, at_far * far_sum,   1};
  GRAPHDEPTH_ELEMENT static void apply(const Value* g, Value* u) {
    u[0] = g[0];
    winograd::butterfly(1 / near_sum * g[0] + near2 / near_sum * g[2], g[1], near / near_sum, u[1], u[2]);
    winograd::butterfly(1 / far_sum * g[0] + far2 / far_sum * g[2], g[1], far / far_sum, u[3], u[4]);
    u[5] = g[2];
  }
};

struct Bfloat16Steps : Int16Inputs<winograd::AccuratePoints, BoundedFilter> {
  const LowpWeights& weights;

  const Real* taps(Index column, Index word) const { return row_of(weights, column, word); }

  [[gnu::noinline]] void transform_filter(Index column, Span words, Index columns, Real* to, Index plane_stride) const {
    using namespace winograd;
    const Real* const from = taps(column, words.begin);
    const Index tap_stride = weights.words / 9 * panel;
    Value gains[panel_vectors];
    for (Index c = 0; c < columns; c += lanes) gains[c / lanes] = 1 / load(&weights.scales[column + c]);
    for (Index row = 0; row < (words.end - words.begin) * panel; row += panel) {
      for (Index c = 0; c < columns; c += lanes) {
        const Value gain = gains[c / lanes];
        const auto tap = [&](int number) { return load(from + number * tap_stride + row + c); };
        Bits lows[positions];
        transform_square<BoundedFilter>([&](int number) { return Bfloat16::low_of(tap(number)); },
                                        [&](int position, Value v) { lows[position] = nearest_integers(v, gain); });
        transform_square<BoundedFilter>([&](int number) { return Bfloat16::high_of(tap(number)); },
                                        [&](int position, Value v) {
                                          store_ahead(to + position * plane_stride + row + c,
                                                      pair_of(lows[position], nearest_integers(v, gain)));
                                        });
      }
    }
  }
};

/// Only Winograd's int16 path uses the scales. They keep each tap's weights in one pass within `Int16::row_norm`.
inline LowpWeights bfloat16_filter(const Packed<Real>& weights, Index columns) {
  const Index tap_words = std::max<Index>(1, weights.panel_size / panel / 18);
  const auto fill = [=](const auto& row, Real* to, Index words) {
    auto largest = Mask(splat(std::numeric_limits<Real>::min()));
    Value squares{};
    for (Index word = 0, in_tap = 0; word < words; ++word) {
      const Index k = word / lanes * 2 * lanes + word % lanes;
      store(to + word * panel, Bfloat16::words_of(row(k), row(k + lanes)));
      squares += row(k) * row(k) + row(k + lanes) * row(k + lanes);
      if (++in_tap == tap_words) in_tap = 0;
      if (in_tap % winograd::max_pass_words != 0) continue;
      largest = larger(largest, Mask(abs(squares)));
      squares = Value{};
    }
    return sqrt(Value(largest)) / Int16::row_norm;
  };
  return quantize_panels(weights, columns, WeightFormat::bfloat16, 2, fill);
}

inline void convolve_bfloat16(const Im2col<Real>& x, const LowpWeights& filter, Epilogue<Real> to, bool use_winograd) {
  if (!use_winograd || x.k_size % (2 * lanes) != 0) return gemm(x, StoredWords<Bfloat16>{filter}, to);
  to.scale = filter.scales.data();
  winograd::Convolution<Bfloat16Steps>(x, {{}, filter}, to).run();
}

/// As `read_patches`, but a row of words holds two successive pixels.
[[gnu::noinline]] inline void read_patch_pairs(const Im2col<Real>& patches, Span pairs, Span columns,
                                               const winograd::Planes& block) {
  const Index first_tap = columns.begin / patches.k_size;
  const Index ahead = 8 * patches.stride.right * patches.pixel_stride;  // The hardware does not follow such short runs.
  Pixel next = patches.outputs.pixel(2 * pairs.begin);
  for (Index pair = pairs.begin; pair < pairs.end; ++pair, patches.outputs.advance(next)) {
    const Pixel pixel = next;
    patches.outputs.advance(next);
    const bool is_whole = 2 * pair + 1 < patches.outputs.pixels();
    Real* to = block.data + (pair - pairs.begin) * block.row_stride;
    for (Index tap = first_tap, column = columns.begin; column < columns.end; ++tap) {
      const Index count = std::min(columns.end, (tap + 1) * patches.k_size) - column;
      const Real* const first = patches.at(pixel, patches.taps[tap]) + column - tap * patches.k_size;
      const Real* const second = patches.at(is_whole ? next : pixel, patches.taps[tap]) + column - tap * patches.k_size;
      for (Index c = 0; c < count; c += lanes) {
        const Index n = count - c;
        __builtin_prefetch(first + c + ahead, 0, 2);
        __builtin_prefetch(second + c + ahead, 0, 2);
        store(to + c, Bfloat16::words_of(load(first + c, n), is_whole ? load(second + c, n) : Value{}), n);
      }
      to += count;
      column += count;
    }
  }
}

/// A `BlockGemm` of floats, whose operands are first rounded. `a` is contiguous along its rows or along its columns.
[[gnu::noinline]] inline void gemm_in_bfloat16(const BlockGemm<>& product) {
  const auto [a, a_row_stride, a_step, b, b_step, y, y_stride, rows, columns, k_size, accumulate] = product;
  const Index words = words_for(k_size, 2);
  const Index padded_rows = round_up(rows, tile_rows);
  const Index left_stride = odd_lines(a_step == 1 ? words : padded_rows);
  const Index right_stride = odd_lines(columns);
  const Index left_size = left_stride * (a_step == 1 ? padded_rows : words);
  // The caller's operands are in the scratch memory for floats.
  Real* const left =
      reinterpret_cast<Real*>(task_scratch<std::byte>((left_size + words * right_stride) * sizeof(Real)));
  Real* const right = left + left_size;
  const auto pair_rows = [=, count = k_size](const Real* from, Index step, Index width, Real* to, Index stride) {
    for (Index word = 0; word < words; ++word) {
      const Index k = word / lanes * 2 * lanes + word % lanes;
      for (Index c = 0; c < width; c += lanes) {
        store(to + word * stride + c,
              Bfloat16::words_of(k < count ? load(from + k * step + c) : Value{},
                                 k + lanes < count ? load(from + (k + lanes) * step + c) : Value{}));
      }
    }
  };
  pair_rows(b, b_step, columns, right, right_stride);
  if (a_step != 1) pair_rows(a, a_step, rows, left, left_stride);
  for (Index row = 0; a_step == 1 && row < rows; ++row) {
    const Real* const from = a + row * a_row_stride;
    for (Index k = 0; k < k_size; k += 2 * lanes) {
      store(left + row * left_stride + k / 2,
            Bfloat16::words_of(load(from + k, k_size - k),
                               k + lanes < k_size ? load(from + k + lanes, k_size - k - lanes) : Value{}));
    }
  }
  Prefetch nothing{reinterpret_cast<const char*>(left)};
  BlockGemm<Bfloat16>{left,
                      a_step == 1 ? left_stride : 1,
                      a_step == 1 ? 1 : left_stride,
                      right,
                      right_stride,
                      y,
                      y_stride,
                      rows,
                      columns,
                      words,
                      accumulate}(nothing);
}

}  // namespace lowp

inline LowpWeights quantize_weights(Target /*tag*/, AsBfloat16 /*format*/, const View& weight) {
  return lowp::bfloat16_filter(pack_filter(weight), weight.dim(0));
}

inline void convolve(Target /*tag*/, AsBfloat16 /*format*/, const op::Conv2d& call, const LowpWeights& filter) {
  const auto to = Epilogue<Real>::of(call);
  lowp::convolve_bfloat16(Im2col<Real>::of_window(call.x, call.window, to.grid), filter, to,
                          winograd::suits(call.window, to.grid, call.x.dim(3), to.columns));
}

inline void compute(Target /*tag*/, AsBfloat16 /*format*/, const op::Conv2dInputGradient& call) {
  input_gradient(call,
                 [](const Im2col<Real>& dy, const Packed<Real>& weights, const Epilogue<Real>& to, bool use_winograd) {
                   if (dy.taps.empty()) return gemm(dy, weights, to);
                   lowp::convolve_bfloat16(dy, lowp::bfloat16_filter(weights, to.columns), to, use_winograd);
                 });
}

inline void compute(Target /*tag*/, AsBfloat16 /*format*/, const op::Conv2dWeightGradient& call) {
  weight_gradient(call, direct_weight_gradient<lowp::Bfloat16, lowp::read_patch_pairs, 2>);
}

inline void compute(Target /*tag*/, AsBfloat16 /*format*/, const op::AttentionGradient& call) {
  attention_gradient(call, lowp::gemm_in_bfloat16);
}
