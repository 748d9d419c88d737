// Number formats narrower than a float. CPUs multiply two or four of them and add up the products in one
// instruction, so that many make a 32-bit word, which is stored and moved as a float would be. A vector of words holds
// successive vectors of channels: word i of a pair has channels i and lanes + i.
//
// Each format is a tile's arithmetic. It measures a row of the left operand, and encodes it as its words and then its
// scale. A scale for each row means that nothing is calibrated and nothing clips.
namespace lowp {

using Shorts = std::int16_t __attribute__((vector_size(GRAPHDEPTH_VECTOR_BYTES)));
using Bits = std::uint32_t __attribute__((vector_size(GRAPHDEPTH_VECTOR_BYTES)));

/// The nearest integers to x * gain + offset, in the low 22 bits.
GRAPHDEPTH_ELEMENT Bits nearest_integers(Value x, Value gain, Value offset = Value{}) {
  return Bits(x * gain + (offset + 0x1.8p23F));
}

GRAPHDEPTH_ELEMENT Value pair_of(Bits low, Bits high) { return Value((low & 0xffff) | high << 16); }

GRAPHDEPTH_ELEMENT Value quad_of(Bits first, Bits second, Bits third, Bits fourth) {
  // In this order, the low bytes of a word's halves are the first pair, and their high bytes the second.
  return pair_of((first & 0xff) | third << 8, (second & 0xff) | fourth << 8);
}

GRAPHDEPTH_ELEMENT Mask broadcast_word(const Real* from) {
  std::int32_t word = 0;
  __builtin_memcpy(&word, from, sizeof word);
  return Mask{} + word;
}

/// A quantised value is the nearest integer to value * gain + zero.
struct QuantizationParams {
  Real gain, zero;
};

/// How many words a row of `k_size` values takes.
constexpr Index words_for(Index k_size, Index channels_per_word) {
  return round_up(ceil_div(k_size, channels_per_word), lanes);
}

/// Rounds a vector of columns to int8, and gives their scales. It reads their row k as `row(k)`, and writes
/// word k at to + k * panel, and then their sums.
GRAPHDEPTH_ELEMENT Value encode_byte_columns(const auto& row, Real* to, Index words) {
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
}

/// Encodes `rows` <= tile_rows rows of `count` values. Measuring one is a long chain of steps, which the next overlaps.
template <class Format>
GRAPHDEPTH_ELEMENT void encode_rows(const Real* const* from, Index rows, Index count, Real* to, Index to_stride) {
  QuantizationParams parameters[tile_rows];
  for (Index i = 0; i < rows; ++i)
    parameters[i] = Format::measure(from[i], count, to + i * to_stride + count / Format::channels_per_word);
  for (Index i = 0; i < rows; ++i) Format::encode(from[i], count, parameters[i], to + i * to_stride);
}

/// Any number of rows, which are `from_stride` apart.
template <class Format>
[[gnu::noinline]] void encode_block(const Real* from, Index from_stride, Index rows, Index count, Real* to,
                                    Index to_stride) {
  for (Index first = 0; first < rows; first += tile_rows) {
    const Real* sources[tile_rows];
    for (Index i = 0; i < tile_rows; ++i) sources[i] = from + std::min(first + i, rows - 1) * from_stride;
    encode_rows<Format>(sources, std::min(tile_rows, rows - first), count, to + first * to_stride, to_stride);
  }
}

/// A format whose right operand carries its columns' scales, in the last row of each panel.
template <class Format>
struct Scaled : Format {
  static constexpr Index panel_size(Index words) { return (words + 2) * panel; }

  GRAPHDEPTH_ELEMENT static Value total(Value sum, const Real* row_end, const Real* column_end) {
    return Format::total(sum, row_end, column_end) * load(column_end + panel);
  }

  GRAPHDEPTH_ELEMENT static void encode_columns(const auto& row, Real* to, Index words) {
    store(to + (words + 1) * panel, Format::encode_columns(row, to, words));
  }
};

/// Pairs of 16-bit integers, at twice the rate of floats.
struct Int16 {
  static constexpr Index channels_per_word = 2;
  /// A row's L2 norm. Those of the weights' columns stay under 2^31 over this, so no sum can overflow.
  static constexpr Real row_norm = 30'000;

  template <int vectors>
  GRAPHDEPTH_ELEMENT static void add_products(Value (&sums)[vectors], const Real* left, const Value (&right)[vectors]) {
    Mask pair = broadcast_word(left);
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

  GRAPHDEPTH_ELEMENT static Value total(Value sum, const Real* row_end, const Real* /*column_end*/) {
    return __builtin_convertvector(Mask(sum), Value) * *row_end;
  }

  GRAPHDEPTH_ELEMENT static QuantizationParams measure(const Real* from, Index count, Real* row_end) {
    Value even{};
    Value odd{};
    for (Index c = 0; c < count; c += 2 * lanes) {
      even += load(from + c) * load(from + c);
      odd += load(from + c + lanes) * load(from + c + lanes);
    }
    const Real norm = sqrt(splat(across_lanes(Reduction::sum, even + odd) + std::numeric_limits<Real>::min()))[0];
    *row_end = norm * (1 / row_norm);
    return {row_norm / norm, 0};
  }

  GRAPHDEPTH_ELEMENT static void encode(const Real* from, Index count, QuantizationParams quantization, Real* to) {
    const Value gain = splat(quantization.gain);
    for (Index c = 0; c < count; c += 2 * lanes) {
      store(to + c / 2,
            pair_of(nearest_integers(load(from + c), gain), nearest_integers(load(from + c + lanes), gain)));
    }
  }

  GRAPHDEPTH_ELEMENT static Value encode_columns(const auto& row, Real* to, Index words) {
    Value squares = splat(std::numeric_limits<Real>::min());
    for (Index k = 0; k < 2 * words; ++k) squares += row(k) * row(k);
    const Value gain = row_norm / sqrt(squares);
    for (Index word = 0; word < words; ++word) {
      const Index k = word / lanes * 2 * lanes + word % lanes;
      store(to + word * panel, pair_of(nearest_integers(row(k), gain), nearest_integers(row(k + lanes), gain)));
    }
    return 1 / gain;
  }

 private:
  GRAPHDEPTH_ELEMENT static Value add_pairs(Value sum, Mask left, Value right) {
#if GRAPHDEPTH_VECTOR_BYTES == 64
    asm("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(left), "v"(right));
    return sum;
#elif GRAPHDEPTH_VECTOR_BYTES == 32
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
};

/// Four bytes at a time, at four times the rate of floats. A row spans its own range, and ends with its scale and the
/// value of level zero. A column is signed, and ends with its sum.
struct Int8 {
  static constexpr Index channels_per_word = 4;
#ifdef __aarch64__
  static constexpr Real lowest_level = -128;  // sdot takes a signed row, and VNNI an unsigned one
#else
  static constexpr Real lowest_level = 0;
#endif

  template <int vectors>
  GRAPHDEPTH_ELEMENT static void add_products(Value (&sums)[vectors], const Real* left, const Value (&right)[vectors]) {
    const Mask quad = broadcast_word(left);
    GRAPHDEPTH_UNROLL
    for (int v = 0; v < vectors; ++v) {
#if GRAPHDEPTH_VECTOR_BYTES == 64
      asm("vpdpbusd %2, %1, %0" : "+v"(sums[v]) : "v"(quad), "v"(right[v]));
#elif defined(__aarch64__)
      asm(".arch_extension dotprod\n\tsdot %0.4s, %1.16b, %2.16b" : "+w"(sums[v]) : "w"(quad), "w"(right[v]));
#elif defined(__x86_64__)
      asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums[v]) : "x"(quad), "x"(right[v]));
#endif
    }
  }

  GRAPHDEPTH_ELEMENT static Value total(Value sum, const Real* row_end, const Real* column_end) {
    return __builtin_convertvector(Mask(sum), Value) * row_end[0] + load(column_end) * row_end[1];
  }

  GRAPHDEPTH_ELEMENT static QuantizationParams measure(const Real* from, Index count, Real* row_end) {
    // As integers the extremes keep a NaN: the signed maximum is the most positive, the unsigned the most negative.
    Mask highest{};
    auto lowest = Bits(-Value{});
    for (Index c = 0; c < count; c += 2 * lanes) {
      highest = larger(highest, larger(Mask(load(from + c)), Mask(load(from + c + lanes))));
      lowest = larger(lowest, larger(Bits(load(from + c)), Bits(load(from + c + lanes))));
    }
    auto sizes =
        Value(larger(Mask(zip_low(Value(highest), -Value(lowest))), Mask(zip_high(Value(highest), -Value(lowest)))));
    if constexpr (lanes > 8) sizes = Value(larger(Mask(sizes), Mask(swapped<8 % lanes>(sizes))));
    if constexpr (lanes > 4) sizes = Value(larger(Mask(sizes), Mask(swapped<4 % lanes>(sizes))));
    sizes = Value(larger(Mask(sizes), Mask(swapped<2>(sizes))));
    // The zero point is an integer, so the many zeros after a ReLU are exact.
    const Real scale = (sizes[0] + sizes[1]) * (1.F / 254) + std::numeric_limits<Real>::min();
    const Real gain = 1 / scale;
    const Real zero = rounded(swapped<1>(sizes) * gain)[0] + lowest_level;
    row_end[0] = scale;
    row_end[1] = -zero * scale;
    return {gain, zero};
  }

  /// Stands in for `measure` where the values are known to span 0 to 1.
  GRAPHDEPTH_ELEMENT static QuantizationParams unit_range(Real* row_end) {
    row_end[0] = 1.F / 255;
    row_end[1] = -lowest_level / 255;
    return {255, lowest_level};
  }

  GRAPHDEPTH_ELEMENT static Value words_of(const Value (&values)[4], QuantizationParams quantization) {
    const auto byte = [&](int i) {
      return nearest_integers(values[i], splat(quantization.gain), splat(quantization.zero));
    };
    return quad_of(byte(0), byte(1), byte(2), byte(3));
  }

  GRAPHDEPTH_ELEMENT static void encode(const Real* from, Index count, QuantizationParams quantization, Real* to) {
    for (const Real* const end = from + count; from < end; from += 4 * lanes, to += lanes)
      store(to,
            words_of({load(from), load(from + lanes), load(from + 2 * lanes), load(from + 3 * lanes)}, quantization));
  }

  GRAPHDEPTH_ELEMENT static Value encode_columns(const auto& row, Real* to, Index words) {
    return encode_byte_columns(row, to, words);
  }
};

#if GRAPHDEPTH_VECTOR_BYTES == 64

/// Pairs of bfloat16, at twice the rate of floats. They need no scale.
struct Bfloat16 {
  static constexpr Index channels_per_word = 2;

  template <int vectors>
  GRAPHDEPTH_ELEMENT static void add_products(Value (&sums)[vectors], const Real* left, const Value (&right)[vectors]) {
    const Mask pair = broadcast_word(left);
    GRAPHDEPTH_UNROLL
    for (int v = 0; v < vectors; ++v) asm("vdpbf16ps %2, %1, %0" : "+v"(sums[v]) : "v"(pair), "v"(right[v]));
  }

  GRAPHDEPTH_ELEMENT static Value total(Value sum, const Real* /*row_end*/, const Real* /*column_end*/) { return sum; }

  GRAPHDEPTH_ELEMENT static Value words_of(Value low, Value high) {
    Shorts halves;
    asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(halves) : "v"(low), "v"(high));
    return interleave(halves, std::make_index_sequence<2 * lanes>{});
  }
  GRAPHDEPTH_ELEMENT static Value low_of(Value words) { return Value(Bits(words) << 16); }
  GRAPHDEPTH_ELEMENT static Value high_of(Value words) { return Value(Bits(words) & 0xffff0000); }

  GRAPHDEPTH_ELEMENT static QuantizationParams measure(const Real* /*from*/, Index /*count*/, Real* /*row_end*/) {
    return {};
  }

  GRAPHDEPTH_ELEMENT static void encode(const Real* from, Index count, QuantizationParams /*mapping*/, Real* to) {
    for (Index c = 0; c < count; c += 2 * lanes) store(to + c / 2, words_of(load(from + c), load(from + c + lanes)));
  }

 private:
  template <std::size_t... lane>
  GRAPHDEPTH_ELEMENT static Value interleave(Shorts halves, std::index_sequence<lane...> /*lanes*/) {
    return Value(__builtin_shufflevector(halves, halves, (lane / 2 + lane % 2 * lanes)...));
  }
};

#endif

struct Int8Mmla;

/// The format of an int8 GEMM's operands.
template <Int8Instructions instructions>
using Int8Format = std::conditional_t<instructions == Int8Instructions::widened, Int16,
                                      std::conditional_t<instructions == Int8Instructions::dot, Int8, Int8Mmla>>;

}  // namespace lowp
