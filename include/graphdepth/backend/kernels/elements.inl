// What one element computes, for every back end. Include this inside a namespace that declares
//   Real, a number, and Value, a Real or a SIMD vector of them;
//   splat(Real), abs, sqrt, exp, log, erf, tanh, pow(Value, Real), and the tests finite(Value) and nan(Value);
//   the macro GRAPHDEPTH_ELEMENT, a function's qualifiers;
// after core/function.hpp and backend/kernels/adam.hpp. Both arms of a `?:` may be evaluated.

GRAPHDEPTH_ELEMENT Value relu(Value x) { return x < Real{0} ? Value{} : x; }
GRAPHDEPTH_ELEMENT Value relu_gradient(Value dy, Value y) { return y <= Real{0} ? Value{} : dy; }
GRAPHDEPTH_ELEMENT Value maximum(Value a, Value b) { return nan(a) ? a : (a > b ? a : b); }
GRAPHDEPTH_ELEMENT Value minimum(Value a, Value b) { return nan(a) ? a : (a < b ? a : b); }
GRAPHDEPTH_ELEMENT Value sigmoid(Value x) { return Real{1} / (Real{1} + exp(-x)); }
GRAPHDEPTH_ELEMENT Value normal_cdf(Value x) { return Real{0.5} + Real{0.5} * erf(x * Real(0.70710678118654752)); }
GRAPHDEPTH_ELEMENT Value normal_pdf(Value x) { return Real(0.39894228040143268) * exp(Real{-0.5} * x * x); }

GRAPHDEPTH_ELEMENT Value combine(Reduction reduction, Value a, Value b) {
  return reduction == Reduction::sum ? a + b : reduction == Reduction::max ? maximum(a, b) : minimum(a, b);
}

/// One switch instead of one kernel per function: maps wait for memory, so the branch is free and the code is small.
GRAPHDEPTH_ELEMENT Value apply(Function function, Value a, Value b, Value c, Real p, Real q) {
  const Value zero{};
  const Value one = splat(1);
  switch (function) {
    case Function::constant: return splat(p);
    case Function::affine: return p * a + q;
    case Function::abs: return abs(a);
    case Function::sqrt: return sqrt(a);
    case Function::exp: return exp(a);
    case Function::log: return log(a);
    case Function::tanh: return tanh(a);
    case Function::power: return p == 2 ? a * a : pow(a, p);
    case Function::clamp: return a < p ? splat(p) : (a > q ? splat(q) : a);
    case Function::relu: return relu(a);
    case Function::sigmoid: return p + (q - p) * sigmoid(a);
    case Function::gelu: return a * normal_cdf(a);
    case Function::is_finite: return finite(a) ? one : zero;
    case Function::add: return a + b;
    case Function::subtract: return a - b;
    case Function::multiply: return a * b;
    case Function::divide: return a / b;
    case Function::maximum: return maximum(a, b);
    case Function::minimum: return minimum(a, b);
    case Function::less: return a < b ? one : zero;
    case Function::less_equal: return a <= b ? one : zero;
    case Function::equal: return a == b ? one : zero;
    case Function::gate: return a * sigmoid(b);
    case Function::abs_gradient: return b > zero ? a : (b < zero ? -a : zero);
    case Function::sqrt_gradient: return a / (b + b);
    case Function::tanh_gradient: return a * (one - b * b);
    case Function::power_gradient: return p == 0 ? zero : a * p * (p == 2 ? b : pow(b, p - 1));
    case Function::clamp_gradient: return b < p ? zero : (b > q ? zero : a);
    case Function::relu_gradient: return relu_gradient(a, b);
    case Function::sigmoid_gradient: {
      const Value tail = sigmoid(-abs(b));
      return a * (q - p) * tail * (one - tail);
    }
    case Function::gelu_gradient: return a * (normal_cdf(b) + b * normal_pdf(b));
    case Function::softmax_gradient: return (a - c) * b;
    case Function::where: return a == zero ? c : b;
  }
  return zero;
}

/// Moves one weight and its two moments.
GRAPHDEPTH_ELEMENT void adam_update(const kernels::AdamFactors<Real>& factors, Real rate_scale, Value gradient,
                                    Value& weight, Value& first, Value& second) {
  gradient = gradient * factors.gradient_scale + factors.coupled_decay * weight;
  first += factors.first_gain * (gradient - first);
  second += factors.second_gain * (gradient * gradient - second);
  const Value direction = factors.first_unbias * first / (sqrt(second) * factors.second_unbias + factors.epsilon);
  weight -= factors.rate * rate_scale * (direction + factors.decoupled_decay * weight);
}

GRAPHDEPTH_ELEMENT Value ema_update(const kernels::AdamFactors<Real>& factors, Value average, Value weight) {
  return weight + (average - weight) * factors.ema_decay;
}
