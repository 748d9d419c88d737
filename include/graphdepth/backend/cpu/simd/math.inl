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

[[gnu::noinline]] inline Value pow(Value x, Real exponent) {
  for (Index lane = 0; lane < lanes; ++lane) x[lane] = std::pow(x[lane], exponent);
  return x;
}

#if GRAPHDEPTH_REAL_BYTES == 8

inline Value exp(Value x) { return Value{std::exp(x[0]), std::exp(x[1])}; }
inline Value log(Value x) { return Value{std::log(x[0]), std::log(x[1])}; }
inline Value tanh(Value x) { return Value{std::tanh(x[0]), std::tanh(x[1])}; }
inline Value erf(Value x) { return Value{std::erf(x[0]), std::erf(x[1])}; }

#else

inline Value exp(Value x) {
  const Value bounded = x > -104.F ? (x < 89.F ? x : splat(89)) : splat(-104);
  const Mask twos = __builtin_convertvector(bounded * 1.44269504F + 150.5F, Mask) - 150;
  const Value whole = __builtin_convertvector(twos, Value);
  // ln 2 comes in two parts, the first short enough to multiply exactly.
  const Value r = bounded - whole * 0.693359375F + whole * 2.12194440e-4F;
  const Value tail = 1.F / 24 + r * (1.F / 120 + r * (1.F / 720 + r * (1.F / 5040)));
  const Value series = 1.F + r * (1.F + r * (0.5F + r * (1.F / 6 + r * tail)));
  // Two factors reach infinity and zero, which one exponent field cannot.
  const Mask half = twos >> 1;
  return nan(x) ? x : series * Value((half + 127) << mantissa_bits) * Value((twos - half + 127) << mantissa_bits);
}

inline Value log(Value x) {
  const Mask twos = (Mask(abs(x)) - Mask(splat(0.70710678F))) >> mantissa_bits;
  const Value near_one = Value(Mask(abs(x)) - twos * (1 << mantissa_bits));
  const Value s = (near_one - 1.F) / (near_one + 1.F);
  const Value z = s * s;
  const Value series = s * (2.F + z * (2.F / 3 + z * (2.F / 5 + z * (2.F / 7 + z * (2.F / 9)))));
  const Value result = finite(x) ? series + __builtin_convertvector(twos, Value) * 0.69314718F : x;
  return x < 0.F ? splat(std::numeric_limits<Real>::quiet_NaN()) : (x == 0.F ? splat(-infinity) : result);
}

inline Value tanh(Value x) {
  const Value z = x * x;
  const Value series = x + x * z * (-1.F / 3 + z * (2.F / 15 + z * (-17.F / 315 + z * (62.F / 2835))));
  return z < 0.09F ? series : with_sign_of(x, 1.F - 2.F / (exp(2.F * abs(x)) + 1.F));
}

/// Abramowitz and Stegun's formula 7.1.26, with an absolute error of 1.5e-7.
inline Value erf(Value x) {
  const Value t = 1.F / (1.F + 0.3275911F * abs(x));
  const Value sum =
      t * (0.254829592F + t * (-0.284496736F + t * (1.421413741F + t * (-1.453152027F + t * 1.061405429F))));
  return with_sign_of(x, abs(1.F - sum * exp(-x * x)));
}

#endif
