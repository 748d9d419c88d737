// The few operations on a SIMD vector that the language's operators do not give.

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpsabi"  // vectors never cross between instruction sets

using Value = Real __attribute__((vector_size(GRAPHDEPTH_VECTOR_BYTES)));
using Mask = decltype(Value{} < Value{});
inline constexpr Index lanes = sizeof(Value) / sizeof(Real);
using Bytes = std::uint8_t __attribute__((vector_size(lanes)));
inline constexpr Index cache_line = 64 / sizeof(Real);
inline constexpr Real infinity = std::numeric_limits<Real>::infinity();

GRAPHDEPTH_ELEMENT Value splat(Real x) { return x - Value{}; }

GRAPHDEPTH_ELEMENT Value load(const Real* from) {
  Value v;
  __builtin_memcpy(&v, from, sizeof v);
  return v;
}

GRAPHDEPTH_ELEMENT void store(Real* to, Value v) {
  using Unaligned __attribute__((aligned(alignof(Real)))) = Value;  // clang ignores the attribute after the type
  *reinterpret_cast<Unaligned*>(to) = v;
}

template <std::size_t... lane>
GRAPHDEPTH_ELEMENT Value lane_numbers(std::index_sequence<lane...> /*lanes*/) {
  return Value{Real{lane}...};
}
GRAPHDEPTH_ELEMENT Value lane_numbers() { return lane_numbers(std::make_index_sequence<lanes>{}); }
GRAPHDEPTH_ELEMENT Mask first_lanes(Index count) { return lane_numbers() < Real(count); }

// Masked moves, square roots and mask tests are the instructions that have no portable spelling. The builtins spare
// every user the half second that <immintrin.h> takes to parse.
#if GRAPHDEPTH_VECTOR_BYTES == 64
GRAPHDEPTH_ELEMENT Value load_part(const Real* from, Index count) {
  return __builtin_ia32_loadups512_mask(from, Value{}, (1U << count) - 1);
}
GRAPHDEPTH_ELEMENT void store_part(Real* to, Value v, Index count) {
  __builtin_ia32_storeups512_mask(to, v, (1U << count) - 1);
}
GRAPHDEPTH_ELEMENT Value sqrt(Value x) {
  asm("vsqrtps %0, %0" : "+v"(x));
  return x;
}
GRAPHDEPTH_ELEMENT unsigned lanes_at_most(Value a, Value b) {
  return __builtin_ia32_cmpps512_mask(a, b, 18, 0xffff, 4);
}
#elif GRAPHDEPTH_VECTOR_BYTES == 32
GRAPHDEPTH_ELEMENT Value load_part(const Real* from, Index count) {
  return __builtin_ia32_maskloadps256(reinterpret_cast<const Value*>(from), first_lanes(count));
}
GRAPHDEPTH_ELEMENT void store_part(Real* to, Value v, Index count) {
  __builtin_ia32_maskstoreps256(reinterpret_cast<Value*>(to), first_lanes(count), v);
}
GRAPHDEPTH_ELEMENT Value sqrt(Value x) {
  asm("vsqrtps %0, %0" : "+x"(x));
  return x;
}
GRAPHDEPTH_ELEMENT unsigned lanes_at_most(Value a, Value b) { return __builtin_ia32_movmskps256(Value(a <= b)); }
#else
[[gnu::noinline]] inline Value load_part(const Real* from, Index count) {
  Value v{};
  for (Index lane = 0; lane < count; ++lane) v[lane] = from[lane];
  return v;
}
[[gnu::noinline]] inline void store_part(Real* to, Value v, Index count) {
  for (Index lane = 0; lane < count; ++lane) to[lane] = v[lane];
}
inline Value sqrt(Value x) {
  for (Index lane = 0; lane < lanes; ++lane) x[lane] = std::sqrt(x[lane]);
  return x;
}
inline unsigned lanes_at_most(Value a, Value b) {
  unsigned bits = 0;
  for (Index lane = 0; lane < lanes; ++lane) bits |= unsigned{a[lane] <= b[lane]} << lane;
  return bits;
}
#endif

/// The first `count` > 0 elements, or a whole vector if there are that many. The other lanes are zero.
GRAPHDEPTH_ELEMENT Value load(const Real* from, Index count) {
  return __builtin_expect(count >= lanes, 1) ? load(from) : load_part(from, count);
}
GRAPHDEPTH_ELEMENT void store(Real* to, Value v, Index count) {
  __builtin_expect(count >= lanes, 1) ? store(to, v) : store_part(to, v, count);
}

/// Of two vectors of any type. Unlike `maximum`, it may drop a NaN.
template <class Vector>
GRAPHDEPTH_ELEMENT Vector larger(Vector a, Vector b) {
  return a > b ? a : b;
}

/// The last vector overlaps the one before, since a masked store takes some CPUs twenty times as long.
GRAPHDEPTH_ELEMENT void copy_row(Real* to, const Real* from, Index count) {
  if (count < lanes) return store_part(to, load_part(from, count), count);
  for (Index i = 0; i < count - lanes; i += lanes) store(to + i, load(from + i));
  store(to + count - lanes, load(from + count - lanes));
}

/// Interleaves the lanes of `a` and `b` from lane `start` on.
template <Index start, std::size_t... lane>
GRAPHDEPTH_ELEMENT Value zip(Value a, Value b, std::index_sequence<lane...> /*lanes*/) {
  return __builtin_shufflevector(a, b, (start + lane / 2 + lane % 2 * lanes)...);
}
GRAPHDEPTH_ELEMENT Value zip_low(Value a, Value b) { return zip<0>(a, b, std::make_index_sequence<lanes>{}); }
GRAPHDEPTH_ELEMENT Value zip_high(Value a, Value b) { return zip<lanes / 2>(a, b, std::make_index_sequence<lanes>{}); }

template <Index by, std::size_t... lane>
GRAPHDEPTH_ELEMENT Value swapped(Value v, std::index_sequence<lane...> /*lanes*/) {
  return __builtin_shufflevector(v, v, (lane ^ by)...);
}
/// Swaps each lane with the one whose number differs in the bit `by`.
template <Index by>
GRAPHDEPTH_ELEMENT Value swapped(Value v) {
  return swapped<by>(v, std::make_index_sequence<lanes>{});
}

GRAPHDEPTH_ELEMENT void transpose(Value (&rows)[lanes]) {
  GRAPHDEPTH_UNROLL
  for (Index round = 1; round < lanes; round *= 2) {
    Value mixed[lanes];
    GRAPHDEPTH_UNROLL
    for (Index i = 0; i < lanes / 2; ++i) {
      mixed[2 * i] = zip_low(rows[i], rows[i + lanes / 2]);
      mixed[2 * i + 1] = zip_high(rows[i], rows[i + lanes / 2]);
    }
    GRAPHDEPTH_UNROLL
    for (Index i = 0; i < lanes; ++i) rows[i] = mixed[i];
  }
}

#pragma GCC diagnostic pop
