// A filter of bytes, read in wider formats.
namespace lowp {

/// Row `k` of a vector of columns, as floats from -127 to 127.
GRAPHDEPTH_ELEMENT Value quantized_values(const LowpWeights& filter, Index column, Index k) {
  constexpr int byte_of_vector[4] = {0, 2, 1, 3};
  const auto bytes = Bits(load(row_of(filter, column, k / (4 * lanes) * lanes + k % lanes) + column % panel));
  return __builtin_convertvector(Mask(bytes << (24 - 8 * byte_of_vector[k / lanes % 4])) >> 24, Value);
}

/// A vector of the pairs of 16-bit weights that a filter of bytes holds, given their word and their first column.
GRAPHDEPTH_ELEMENT Value widened(const LowpWeights& filter, Index column, Index word) {
  const auto bytes = Shorts(load(row_of(filter, column, word / (2 * lanes) * lanes + word % lanes) + column % panel));
  return Value((word / lanes % 2 == 0 ? bytes << 8 : bytes) >> 8);
}

struct Int8AsInt16 {
  using Format = Int16;
  static constexpr Index max_words = 512;

  const LowpWeights& filter;

  Index words() const { return 2 * filter.words; }
  const Real* stored(Index column, Index word) const { return row_of(filter, column, word / 2); }
  static Index scratch_size(Index words, Index columns) { return words * columns; }
  std::pair<const Real*, Index> block(Span columns, Span words, Real* scratch) const {
    Real* to = scratch;
    for (Index column = columns.begin; column < columns.end; column += panel) {
      for (Index word = words.begin; word < words.end; ++word, to += panel) {
        for (Index c = 0; c < std::min(panel, columns.end - column); c += lanes)
          store(to + c, widened(filter, column + c, word));
      }
    }
    return {scratch, (words.end - words.begin) * panel};
  }
};

/// At these points the transform of 8-bit weights is exact in 16 bits: at most 49 times 127.
struct ExactFilter : winograd::Points<4, 16> {
  static constexpr int from = 3, to = 6;
  static constexpr Real fractions[to] = {at_zero, at_near / 4, at_near / 4, at_far, at_far, 1};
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

struct Int8Steps : Int16Inputs<winograd::Points<4, 16>, ExactFilter> {
  const LowpWeights& weights;
  Index tap_words;

  const Real* taps(Index column, Index word) const { return row_of(weights, column, word / 2); }

  [[gnu::noinline]] void transform_filter(Index column, Span words, Index columns, Real* to, Index plane_stride) const {
    const LowpWeights& filter = weights;
    for (Index word = words.begin; word < words.end; ++word, to += panel) {
      for (Index c = 0; c < columns; c += lanes) {
        winograd::transform_square<ExactFilter>(
            [&](int tap) { return widened(filter, column + c, tap * tap_words + word); },
            [&](int position, Value v) { winograd::store_ahead(to + position * plane_stride + c, v); });
      }
    }
  }
};

}  // namespace lowp
