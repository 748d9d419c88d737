// Elementary functions of a vector. Float gets series good to a few units in the last place; double, which is for
// checks, calls the standard library.

inline constexpr int mantissa_bits = std::numeric_limits<Real>::digits - 1;

GRAPHDEPTH_ELEMENT Value abs(Value x) { return Value(Mask(x) & ~Mask(-Value{})); }
GRAPHDEPTH_ELEMENT Value with_sign_of(Value sign, Value size) {
  return Value(Mask(size) | (Mask(sign) ^ Mask(abs(sign))));
}

// These compare bits, because a host's -ffast-math removes floating-point tests for NaN and infinity.
GRAPHDEPTH_ELEMENT Mask finite(Value x) { return Mask(abs(x)) < Mask(splat(infinity)); }
GRAPHDEPTH_ELEMENT Mask nan(Value x) { return Mask(abs(x)) > Mask(splat(infinity)); }

[[gnu::noinline]] inline Value pow_by_lanes(Value x, Real exponent) {
  for (Index lane = 0; lane < lanes; ++lane) x[lane] = std::pow(x[lane], exponent);
  return x;
}

#if GRAPHDEPTH_REAL_BYTES == 8

inline Value exp(Value x) { return Value{std::exp(x[0]), std::exp(x[1])}; }
inline Value exp2(Value x) { return Value{std::exp2(x[0]), std::exp2(x[1])}; }
inline Value log(Value x) { return Value{std::log(x[0]), std::log(x[1])}; }
inline Value expm1(Value x) { return Value{std::expm1(x[0]), std::expm1(x[1])}; }
inline Value log1p(Value x) { return Value{std::log1p(x[0]), std::log1p(x[1])}; }
inline Value sin(Value x) { return Value{std::sin(x[0]), std::sin(x[1])}; }
inline Value cos(Value x) { return Value{std::cos(x[0]), std::cos(x[1])}; }
inline Value pow(Value x, Real exponent) { return pow_by_lanes(x, exponent); }
inline Value tanh(Value x) { return Value{std::tanh(x[0]), std::tanh(x[1])}; }
inline Value erf(Value x) { return Value{std::erf(x[0]), std::erf(x[1])}; }

#else

GRAPHDEPTH_ELEMENT Value floats_of(Mask integers) { return __builtin_convertvector(integers, Value); }

/// x within its bounds, or NaN.
GRAPHDEPTH_ELEMENT Value bounded_to(Value x, Real low, Real high) {
#if GRAPHDEPTH_VECTOR_BYTES == 64
  asm("vminps %0, %2, %0\n\tvmaxps %0, %1, %0" : "+&v"(x) : "v"(splat(low)), "v"(splat(high)));
  return x;
#else
  const Value capped = x < high ? x : splat(high);
  return Value(Mask(capped > low ? capped : splat(low)) | nan(x));
#endif
}

/// x 2^`twos`, for whole numbers within 252 of zero.
GRAPHDEPTH_ELEMENT Value times_two_to(Value x, Value twos) {
#if GRAPHDEPTH_VECTOR_BYTES == 64
  asm("vscalefps %1, %0, %0" : "+v"(x) : "v"(twos));
  return x;
#else
  // Two factors reach infinity and zero, which one exponent field cannot.
  const Mask whole = __builtin_convertvector(twos, Mask);
  const Mask half = whole >> 1;
  return x * Value((half + 127) << mantissa_bits) * Value((whole - half + 127) << mantissa_bits);
#endif
}

/// The nearest whole numbers, for |x| under 2^22. Adding `rounder` leaves them in the low bits.
GRAPHDEPTH_ELEMENT Value rounded(Value x) {
  constexpr float rounder = 0x1.8p23;
  return floats_of(Mask(x + rounder) - Mask(splat(rounder)));
}

// The chains of dependent steps are kept short, since they, not the count of instructions, set the time.
GRAPHDEPTH_ELEMENT Value exp(Value x) {
  const Value bounded = bounded_to(x, -104, 89);
  const Value whole = rounded(bounded * 1.44269504F);
  // ln 2 comes in two parts, the first short enough to multiply exactly.
  const Value r = bounded - whole * 0.693359375F + whole * 2.12194440e-4F;
  const Value r2 = r * r;
  const Value tail = (0.5F + r * (1.F / 6)) + r2 * ((1.F / 24 + r * (1.F / 120)) + r2 * (1.F / 720 + r * (1.F / 5040)));
  return times_two_to(1.F + (r + r2 * tail), whole);
}

/// 2^x for x <= 0, to seven digits or, `rough`, to four.
template <bool rough = false>
GRAPHDEPTH_ELEMENT Value exp2(Value x) {
#if GRAPHDEPTH_VECTOR_BYTES == 64
  Value r;
  asm("vreduceps $8, %1, %0" : "=v"(r) : "v"(x));
  const Value whole = x - r;
#else
  const Value bounded = bounded_to(x, -160, 0);
  const Value whole = rounded(bounded);
  const Value r = bounded - whole;
#endif
  if constexpr (rough)
    return times_two_to(0.99992807F + r * (0.69326099F + r * (0.24261112F + r * 0.05517167F)), whole);
  return times_two_to(
      1.F + r * (0.693146978F + r * (0.240222421F + r * (0.0555073374F + r * (0.00967151281F + r * 0.00132647272F)))),
      whole);
}

/// |x| = 2^twos e^rest, with a rest within 0.35 of zero.
struct Logarithm {
  Mask twos;
  Value rest;
};

GRAPHDEPTH_ELEMENT Logarithm logarithm_of(Value x) {
  const Mask twos = (Mask(abs(x)) - Mask(splat(0.70710678F))) >> mantissa_bits;
  const Value near_one = Value(Mask(abs(x)) - twos * (1 << mantissa_bits));
  const Value s = (near_one - 1.F) / (near_one + 1.F);
  const Value z = s * s;
  return {twos, s * (2.F + z * (2.F / 3 + z * (2.F / 5 + z * (2.F / 7 + z * (2.F / 9)))))};
}

/// Bases that are not positive, and exponents that would magnify the logarithm's error, go to the standard library.
[[gnu::noinline]] inline Value pow(Value x, Real exponent) {
  const bool ordinary =
      std::abs(exponent) <= 4 && lanes_at_most(finite(x) ? x : Value{}, splat(std::numeric_limits<Real>::min())) == 0;
  if (!ordinary) return pow_by_lanes(x, exponent);
  const auto [twos, rest] = logarithm_of(x);
  // Most of the exponent multiplies `twos` exactly, as an integer.
  const auto fixed = std::int32_t(exponent * 0x1p20F);
  const Mask product = twos * fixed;
  const Value fraction =
      floats_of(product & 0xfffff) * 0x1p-20F + (exponent - Real(fixed) * 0x1p-20F) * floats_of(twos);
  return times_two_to(exp(fraction * 0.69314718F + exponent * rest), bounded_to(floats_of(product >> 20), -252, 252));
}

inline Value log(Value x) {
  const auto [twos, rest] = logarithm_of(x);
  const Value result = finite(x) ? rest + floats_of(twos) * 0.69314718F : x;
  return x < 0.F ? splat(std::numeric_limits<Real>::quiet_NaN()) : (x == 0.F ? splat(-infinity) : result);
}

inline Value expm1(Value x) {
  const Value z = x * x;
  const Value series =
      x + z * ((0.5F + x * (1.F / 6)) + z * ((1.F / 24 + x * (1.F / 120)) + z * (1.F / 720 + x * (1.F / 5040))));
  return z < 0.16F ? series : exp(x) - 1.F;
}

/// For x from 0 to 1, by the series of 2 artanh(x / (2 + x)).
inline Value log1p(Value x) {
  const Value ratio = 1.F / (2.F + x);
  const Value z = x * ratio * x * ratio;
  const Value z2 = z * z;
  const Value tail = (2.F / 5 + z * (2.F / 7)) + z2 * ((2.F / 9 + z * (2.F / 11)) + z2 * (2.F / 13));
  return x * (ratio * ((2.F + z * (2.F / 3)) + z2 * tail));
}

/// sin(x), or cos(x) with one quarter turn. Large arguments go to the standard library.
[[gnu::noinline]] inline Value sine(Value x, int quarter_turns) {
  if (lanes_at_most(splat(8192), abs(x)) != 0) {
    for (Index lane = 0; lane < lanes; ++lane) x[lane] = quarter_turns == 0 ? std::sin(x[lane]) : std::cos(x[lane]);
    return x;
  }
  const Value whole = rounded(x * 0.636619772F);
  // pi / 2 comes in three parts, the first two short enough to multiply exactly.
  const Value r = x - whole * 0x1.92p0F - whole * 0x1.fb4p-12F - whole * 0x1.4442d2p-24F;
  const Value z = r * r;
  const Value odd = r + r * z * ((-1.F / 6 + z * (1.F / 120)) + z * z * (-1.F / 5040 + z * (1.F / 362880)));
  const Value even = 1.F + z * ((-0.5F + z * (1.F / 24)) + z * z * (-1.F / 720 + z * (1.F / 40320)));
  const Mask quadrant = __builtin_convertvector(whole, Mask) + quarter_turns;
  const Value size = (quadrant & 1) != 0 ? even : odd;
  return (quadrant & 2) != 0 ? -size : size;
}
GRAPHDEPTH_ELEMENT Value sin(Value x) { return sine(x, 0); }
GRAPHDEPTH_ELEMENT Value cos(Value x) { return sine(x, 1); }

inline Value tanh(Value x) {
  const Value z = x * x;
  const Value series = x + x * z * (-1.F / 3 + z * (2.F / 15 + z * (-17.F / 315 + z * (62.F / 2835))));
  return z < 0.09F ? series : with_sign_of(x, 1.F - 2.F / (exp(2.F * abs(x)) + 1.F));
}

/// Abramowitz and Stegun's formula 7.1.28, with an absolute error of 3e-7 and no exponential.
GRAPHDEPTH_ELEMENT Value erf(Value x) {
  const Value t = bounded_to(abs(x), 0, 5);
  const Value t2 = t * t;
  // (1 + excess)^16 - 1 comes by squaring with the 1 left out, which would round the small terms away.
  Value excess = t * ((0.0705230784F + t * 0.0422820123F) +
                      t2 * ((0.0092705272F + t * 0.0001520143F) + t2 * (0.0002765672F + t * 0.0000430638F)));
  Value plus_two = excess + 2.F;
  GRAPHDEPTH_UNROLL
  for (int squarings = 0; squarings < 4; ++squarings) {
    const Value factor = plus_two;
    plus_two = excess * factor + 2.F;
    excess *= factor;
  }
  return with_sign_of(x, excess / (1.F + excess));
}

#endif
