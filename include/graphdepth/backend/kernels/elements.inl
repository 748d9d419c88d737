// What one element computes, for every back end. Include this inside a namespace that declares
//   Real, a number, and Value, a Real or a SIMD vector of them;
//   splat(Real), abs, sqrt, exp, expm1, log, log1p, sin, cos, erf, tanh, pow(Value, Real);
//   the tests finite(Value) and nan(Value);
//   the macro GRAPHDEPTH_ELEMENT, a function's qualifiers;
// after core/function.hpp and backend/kernels/adam.hpp. Both arms of a `?:` may be evaluated.

GRAPHDEPTH_ELEMENT Value relu(Value x) { return x < Real{0} ? Value{} : x; }
GRAPHDEPTH_ELEMENT Value relu_gradient(Value dy, Value y) { return y <= Real{0} ? Value{} : dy; }
GRAPHDEPTH_ELEMENT Value maximum(Value a, Value b) { return nan(a) ? a : (a > b ? a : b); }
GRAPHDEPTH_ELEMENT Value minimum(Value a, Value b) { return nan(a) ? a : (a < b ? a : b); }
GRAPHDEPTH_ELEMENT Value sigmoid(Value x) { return Real{1} / (Real{1} + exp(-x)); }
GRAPHDEPTH_ELEMENT Value normal_cdf(Value x) { return Real{0.5} + Real{0.5} * erf(x * Real(0.70710678118654752)); }
GRAPHDEPTH_ELEMENT Value normal_pdf(Value x) { return Real(0.39894228040143268) * exp(Real{-0.5} * x * x); }

/// The Box-Muller transform, of a number in (0, 1] and one in [0, 1).
GRAPHDEPTH_ELEMENT Value box_muller(Value first, Value second) {
  return sqrt(Real{-2} * log(first)) * cos(Real(6.28318530717958648) * second);
}

GRAPHDEPTH_ELEMENT Value combine(Reduction reduction, Value a, Value b) {
  return reduction == Reduction::sum ? a + b : reduction == Reduction::max ? maximum(a, b) : minimum(a, b);
}

/// One switch instead of one kernel per function: maps wait for memory, so the branch is free and the code is small.
GRAPHDEPTH_ELEMENT Value apply(ElementwiseOp function, Value a, Value b, Value c, Real p, Real q) {
  const Value zero{};
  const Value one = splat(1);
  switch (function) {
    case ElementwiseOp::constant: return splat(p);
    case ElementwiseOp::affine: return p * a + q;
    case ElementwiseOp::abs: return abs(a);
    case ElementwiseOp::sqrt: return sqrt(a);
    case ElementwiseOp::exp: return exp(a);
    case ElementwiseOp::log: return log(a);
    case ElementwiseOp::tanh: return tanh(a);
    case ElementwiseOp::power: return p == 2 ? a * a : pow(a, p);
    case ElementwiseOp::clamp: return a < p ? splat(p) : (a > q ? splat(q) : a);
    case ElementwiseOp::relu: return relu(a);
    case ElementwiseOp::sigmoid: return p + (q - p) * sigmoid(a);
    case ElementwiseOp::gelu: return a * normal_cdf(a);
    case ElementwiseOp::is_finite: return finite(a) ? one : zero;
    case ElementwiseOp::sin: return sin(a);
    case ElementwiseOp::cos: return cos(a);
    case ElementwiseOp::elu: return a < zero ? p * expm1(a) : a;
    case ElementwiseOp::leaky_relu: return a < zero ? p * a : a;
    case ElementwiseOp::softplus: return relu(a) + log1p(exp(-abs(a)));
    case ElementwiseOp::add: return a + b;
    case ElementwiseOp::subtract: return a - b;
    case ElementwiseOp::multiply: return a * b;
    case ElementwiseOp::divide: return a / b;
    case ElementwiseOp::maximum: return maximum(a, b);
    case ElementwiseOp::minimum: return minimum(a, b);
    case ElementwiseOp::less: return a < b ? one : zero;
    case ElementwiseOp::less_equal: return a <= b ? one : zero;
    case ElementwiseOp::equal: return a == b ? one : zero;
    case ElementwiseOp::gate: return a * sigmoid(b);
    case ElementwiseOp::abs_gradient: return b > zero ? a : (b < zero ? -a : zero);
    case ElementwiseOp::sqrt_gradient: return a / (b + b);
    case ElementwiseOp::tanh_gradient: return a * (one - b * b);
    case ElementwiseOp::power_gradient: return p == 0 ? zero : a * p * (p == 2 ? b : pow(b, p - 1));
    case ElementwiseOp::clamp_gradient: return b < p ? zero : (b > q ? zero : a);
    case ElementwiseOp::relu_gradient: return relu_gradient(a, b);
    case ElementwiseOp::sigmoid_gradient: {
      const Value tail = sigmoid(-abs(b));
      return a * (q - p) * tail * (one - tail);
    }
    case ElementwiseOp::gelu_gradient: return a * (normal_cdf(b) + b * normal_pdf(b));
    case ElementwiseOp::softmax_gradient: return (a - c) * b;
    case ElementwiseOp::log_softmax_gradient: return a - c * exp(b);
    case ElementwiseOp::sin_gradient: return a * cos(b);
    case ElementwiseOp::cos_gradient: return -a * sin(b);
    case ElementwiseOp::elu_gradient: return b > zero ? a : a * p * exp(b);
    case ElementwiseOp::leaky_relu_gradient: return b > zero ? a : a * p;
    case ElementwiseOp::silu_gradient: {
      const Value rise = sigmoid(b);
      return a * rise * (one + b * (one - rise));
    }
    case ElementwiseOp::where: return a == zero ? c : b;
  }
  return zero;
}

/// Moves one weight and its moments.
GRAPHDEPTH_ELEMENT void adam_update(const kernels::AdamFactors<Real>& factors, Real rate_scale, Value gradient,
                                    Value& weight, Value& first, Value& second) {
  gradient = gradient * factors.gradient_scale + factors.coupled_decay * weight;
  if (factors.rule != UpdateRule::adam) {
    first = factors.momentum * first + gradient;
    weight -= factors.rate * rate_scale *
              (factors.rule == UpdateRule::nesterov ? gradient + factors.momentum * first : first);
    return;
  }
  first += factors.first_gain * (gradient - first);
  second += factors.second_gain * (gradient * gradient - second);
  const Value direction = factors.first_unbias * first / (sqrt(second) * factors.second_unbias + factors.epsilon);
  weight -= factors.rate * rate_scale * (direction + factors.decoupled_decay * weight);
}

GRAPHDEPTH_ELEMENT Value ema_update(const kernels::AdamFactors<Real>& factors, Value average, Value weight) {
  return weight + (average - weight) * factors.ema_decay;
}
