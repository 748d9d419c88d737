// Convolutions with 8-bit weights. Their inputs have 8 bits where the processor has VNNI, and otherwise 16, as they
// do in Winograd's method.
namespace narrow {

/// A vector of the pairs of 16-bit weights that a filter of bytes holds, given their word and their first column.
GRAPHDEPTH_ELEMENT Value widened(const NarrowFilter& filter, Index column, Index word) {
  const auto bytes = Shorts(load(row_of(filter, column, word / (2 * lanes) * lanes + word % lanes) + column % panel));
  return Value((word / lanes % 2 == 0 ? bytes << 8 : bytes) >> 8);
}

struct WidenedBytes {
  using Format = Int16;
  static constexpr Index most_words = 512;

  const NarrowFilter& filter;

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
  const NarrowFilter& weights;
  Index tap_words;

  const Real* taps(Index column, Index word) const { return row_of(weights, column, word / 2); }

  [[gnu::noinline]] void transform_filter(Index column, Span words, Index columns, Real* to, Index plane_stride) const {
    const NarrowFilter& filter = weights;
    for (Index word = words.begin; word < words.end; ++word, to += panel) {
      for (Index c = 0; c < columns; c += lanes) {
        winograd::transform_square<ExactFilter>(
            [&](int tap) { return widened(filter, column + c, tap * tap_words + word); },
            [&](int position, Value v) { winograd::store_ahead(to + position * plane_stride + c, v); });
      }
    }
  }
};

}  // namespace narrow

/// Gives each output a scale, and rounds its weights to the nearest of 255 levels.
inline NarrowFilter round_filter(Target /*tag*/, AsInt8 /*format*/, const View& weight) {
  using namespace narrow;
  const auto fill = [](const auto& row, Real* to, Index words) {
    // Sizes order as their bits do, and a NaN's bits are the largest, so it reaches the result through the scale.
    Mask largest{};
    for (Index k = 0; k < 4 * words; ++k) largest = larger(largest, Mask(abs(row(k))));
    const Value scale = Value(largest) / 127;
    const Value gain = scale >= std::numeric_limits<Real>::min() ? 1 / scale : Value{};
    Mask sum{};
    const auto byte = [&](Index k) {
      const Bits level = nearest_integers(row(k), gain);
      sum += Mask(level << 24) >> 24;
      return level;
    };
    for (Index word = 0; word < words; ++word) {
      const Index k = word / lanes * 4 * lanes + word % lanes;
      store(to + word * panel, quad_of(byte(k), byte(k + lanes), byte(k + 2 * lanes), byte(k + 3 * lanes)));
    }
    store(to + words * panel, __builtin_convertvector(sum, Value));
    return scale;
  };
  return narrowed(pack_filter(weight), weight.dim(0), Rounding::int8, 4, fill);
}

inline void convolve(Target /*tag*/, AsInt8 /*format*/, const op::Convolve& call, const NarrowFilter& filter) {
  using namespace narrow;
  require(filter.panel_width == panel, "conv2d: another device prepared this filter");
  auto to = Destination<Real>::of(call);
  to.gain = filter.scales.data();
  const auto patches = Patches<Real>::of_window(call.x, call.window, to.grid);
  if (winograd::suits(call.window, to.grid, call.x.dim(3), to.columns) && call.x.dim(3) % (2 * lanes) == 0) {
    return winograd::Convolution<Int8Steps>(patches, {{}, filter, call.x.dim(3) / 2}, to).run();
  }
#if GRAPHDEPTH_VECTOR_BYTES == 64
  multiply(patches, StoredWords<Int8>{filter}, to);
#else
  multiply(patches, WidenedBytes{filter}, to);
#endif
}
