#pragma once

#include "graphdepth/tensor/autograd.hpp"
#include "graphdepth/tensor/integers.hpp"

/// Operations on each element. Operands broadcast as in NumPy and must hold one type, except that a bool
/// operand takes the type of the other.
namespace graphdepth {
namespace detail {

enum class Saves : std::uint8_t { nothing, input, result };

/// y = function(x), whose gradient is gradient(dy, what it saves).
[[gnu::noinline]] inline AnyTensor unary(const char* name, const AnyTensor& x, ElementwiseOp function,
                                         ElementwiseOp gradient, Saves saves, Constants constants = {}) {
  if (!is_floating(x.dtype())) return AnyTensor(integer_unary(name, function, x.view(), constants));
  const View y = map(function, x.view(), {}, constants);
  const View saved = saves == Saves::input ? x.view() : saves == Saves::result ? y : View();
  if (function == ElementwiseOp::affine) constants.q = 0;
  return record(AnyTensor(y), {x}, [=](const AnyTensor& dy) { return map(gradient, dy.view(), saved, constants); });
}

/// The gradient of one operand (0 for a, 1 for b) of a function of two, before the sum over what was broadcast.
inline View binary_gradient(ElementwiseOp function, std::size_t operand, const View& dy, const View& a, const View& b) {
  const View& own = operand == 0 ? a : b;
  const View& other = operand == 0 ? b : a;
  switch (function) {
    case ElementwiseOp::add: return dy;
    case ElementwiseOp::subtract: return operand == 0 ? dy : scaled(dy, -1);
    case ElementwiseOp::multiply: return map(ElementwiseOp::multiply, dy, other);
    case ElementwiseOp::divide: {
      const View over_b = map(ElementwiseOp::divide, dy, b);
      return operand == 0 ? over_b : scaled(map(ElementwiseOp::multiply, over_b, map(ElementwiseOp::divide, a, b)), -1);
    }
    default: {  // maximum and minimum share a tie equally
      const View wins = function == ElementwiseOp::maximum ? map(ElementwiseOp::less, other, own)
                                                           : map(ElementwiseOp::less, own, other);
      return map(ElementwiseOp::multiply, dy,
                 map(ElementwiseOp::add, wins, scaled(map(ElementwiseOp::equal, a, b), 0.5)));
    }
  }
}

[[gnu::noinline]] inline AnyTensor binary(const char* name, ElementwiseOp function, const AnyTensor& a,
                                          const AnyTensor& b) {
  if (a.dtype() != b.dtype()) {
    if (a.dtype() == DType::boolean) return binary(name, function, AnyTensor(copied(a.view(), b.dtype())), b);
    if (b.dtype() == DType::boolean) return binary(name, function, a, AnyTensor(copied(b.view(), a.dtype())));
  }
  if (!is_floating(a.dtype())) return AnyTensor(integer_binary(name, function, a.view(), b.view()));
  check_types(name, a, b);
  const Shape shapes[] = {a.shape(), b.shape()};
  const bool linear = function == ElementwiseOp::add || function == ElementwiseOp::subtract;
  const auto saved = [&](const AnyTensor& x, const AnyTensor& other) {
    return linear || (function == ElementwiseOp::multiply && !needs_gradient(other)) ? View() : x.view();
  };
  return record(AnyTensor(map(function, a.view(), b.view())), {a, b},
                [=, left = saved(a, b), right = saved(b, a)](const AnyTensor& dy, Gradients& inputs) {
                  for (std::size_t i = 0; i < 2; ++i) {
                    if (inputs.wants(i))
                      inputs.add(i, sum_to(binary_gradient(function, i, dy.view(), left, right), shapes[i]));
                  }
                });
}

inline AnyTensor compare(ElementwiseOp function, const AnyTensor& a, const AnyTensor& b) {
  require(b.defined(), "comparison: the second tensor is undefined");
  if (is_floating(a.dtype())) {
    check_types("comparison", a, b);
    return AnyTensor(map(function, a.view(), b.view()));
  }
  const Comparison ordering = function == ElementwiseOp::less ? Comparison::less : Comparison::less_equal;
  return AnyTensor(compared(function == ElementwiseOp::equal ? Comparison::equal : ordering, a.view(), b.view()));
}

inline AnyTensor scalar_like(const AnyTensor& x, double value) {
  return AnyTensor::full({}, value, x.device(), x.dtype());
}

/// `x`, or for bools and integers a copy in a type that holds `value` too, so that the two can be compared.
inline AnyTensor widened_for(const AnyTensor& x, double value) {
  if (is_floating(x.dtype()) || holds(x.dtype(), value)) return x;
  return AnyTensor(copied(x.view(), holds(DType::int64, value) ? DType::int64 : DType::float32));
}

/// `x` against a number, which is on the left if `reversed`.
inline AnyTensor compare(ElementwiseOp function, const AnyTensor& x, double value, bool reversed) {
  const AnyTensor wide = widened_for(x, value);
  const AnyTensor bound = scalar_like(wide, value);
  const AnyTensor mask = reversed ? compare(function, bound, wide) : compare(function, wide, bound);
  return is_floating(x.dtype()) ? mask : AnyTensor(as_type(mask.view(), DType::boolean));
}

}  // namespace detail

// clang-format off
/// x * factor + offset, in one pass.
template <TensorLike X> X affine(const X& x, double factor, double offset) {
  return X(detail::unary("arithmetic", x, ElementwiseOp::affine, ElementwiseOp::affine, detail::Saves::nothing, {factor, offset}));
}
template <TensorLike X> X abs(const X& x) {
  return X(detail::unary("abs", x, ElementwiseOp::abs, ElementwiseOp::abs_gradient, detail::Saves::input));
}
template <TensorLike X> X sqrt(const X& x) {
  return X(detail::unary("sqrt", x, ElementwiseOp::sqrt, ElementwiseOp::sqrt_gradient, detail::Saves::result));
}
template <TensorLike X> X exp(const X& x) {
  return X(detail::unary("exp", x, ElementwiseOp::exp, ElementwiseOp::multiply, detail::Saves::result));
}
template <TensorLike X> X log(const X& x) {
  return X(detail::unary("log", x, ElementwiseOp::log, ElementwiseOp::divide, detail::Saves::input));
}
template <TensorLike X> X tanh(const X& x) {
  return X(detail::unary("tanh", x, ElementwiseOp::tanh, ElementwiseOp::tanh_gradient, detail::Saves::result));
}
template <TensorLike X> X pow(const X& x, double exponent) {
  return X(detail::unary("pow", x, ElementwiseOp::power, ElementwiseOp::power_gradient, detail::Saves::input, {exponent}));
}
template <TensorLike X> X clamp(const X& x, double low, double high) {
  require(low <= high, "clamp: the lower limit ", low, " is above the upper limit ", high);
  return X(detail::unary("clamp", x, ElementwiseOp::clamp, ElementwiseOp::clamp_gradient, detail::Saves::input, {low, high}));
}
template <TensorLike X> X relu(const X& x) {
  return X(detail::unary("relu", x, ElementwiseOp::relu, ElementwiseOp::relu_gradient, detail::Saves::result));
}
/// Rises from `low` to `high`.
template <TensorLike X> X sigmoid(const X& x, double low = 0, double high = 1) {
  return X(detail::unary("sigmoid", x, ElementwiseOp::sigmoid, ElementwiseOp::sigmoid_gradient, detail::Saves::input, {low, high}));
}
template <TensorLike X> X gelu(const X& x) {
  return X(detail::unary("gelu", x, ElementwiseOp::gelu, ElementwiseOp::gelu_gradient, detail::Saves::input));
}
template <TensorLike X> X sin(const X& x) {
  return X(detail::unary("sin", x, ElementwiseOp::sin, ElementwiseOp::sin_gradient, detail::Saves::input));
}
template <TensorLike X> X cos(const X& x) {
  return X(detail::unary("cos", x, ElementwiseOp::cos, ElementwiseOp::cos_gradient, detail::Saves::input));
}
template <TensorLike X> X elu(const X& x, double alpha = 1) {
  return X(detail::unary("elu", x, ElementwiseOp::elu, ElementwiseOp::elu_gradient, detail::Saves::input, {alpha}));
}
template <TensorLike X> X leaky_relu(const X& x, double negative_slope = 0.01) {
  return X(detail::unary("leaky_relu", x, ElementwiseOp::leaky_relu, ElementwiseOp::leaky_relu_gradient, detail::Saves::input, {negative_slope}));
}
template <TensorLike X> X softplus(const X& x) {
  return X(detail::unary("softplus", x, ElementwiseOp::softplus, ElementwiseOp::gate, detail::Saves::input));
}

template <TensorLike X> X operator+(const X& a, const AnyTensor& b) { return X(detail::binary("+", ElementwiseOp::add, a, b)); }
template <TensorLike X> X operator-(const X& a, const AnyTensor& b) { return X(detail::binary("-", ElementwiseOp::subtract, a, b)); }
template <TensorLike X> X operator*(const X& a, const AnyTensor& b) { return X(detail::binary("*", ElementwiseOp::multiply, a, b)); }
template <TensorLike X> X operator/(const X& a, const AnyTensor& b) { return X(detail::binary("/", ElementwiseOp::divide, a, b)); }
template <TensorLike X> X maximum(const X& a, const AnyTensor& b) { return X(detail::binary("maximum", ElementwiseOp::maximum, a, b)); }
template <TensorLike X> X minimum(const X& a, const AnyTensor& b) { return X(detail::binary("minimum", ElementwiseOp::minimum, a, b)); }
template <std::same_as<bool> B, Element T> Tensor<T> operator+(const Tensor<B>& a, const Tensor<T>& b) { return detail::binary("+", ElementwiseOp::add, a, b); }
template <std::same_as<bool> B, Element T> Tensor<T> operator-(const Tensor<B>& a, const Tensor<T>& b) { return detail::binary("-", ElementwiseOp::subtract, a, b); }
template <std::same_as<bool> B, Element T> Tensor<T> operator*(const Tensor<B>& a, const Tensor<T>& b) { return detail::binary("*", ElementwiseOp::multiply, a, b); }

template <TensorLike X> X operator-(const X& x) { return affine(x, -1, 0); }
template <TensorLike X> X operator+(const X& x, double value) { return affine(x, 1, value); }
template <TensorLike X> X operator-(const X& x, double value) { return affine(x, 1, -value); }
template <TensorLike X> X operator*(const X& x, double value) { return affine(x, value, 0); }
template <TensorLike X> X operator/(const X& x, double value) { return x / detail::scalar_like(x, value); }
template <TensorLike X> X operator+(double value, const X& x) { return affine(x, 1, value); }
template <TensorLike X> X operator-(double value, const X& x) { return affine(x, -1, value); }
template <TensorLike X> X operator*(double value, const X& x) { return affine(x, value, 0); }
template <TensorLike X> X operator/(double value, const X& x) { return X(detail::scalar_like(x, value) / x); }

// These give bool for bools and integers. For floating types they give 1 and 0 in that type, and have no gradient.
template <class X> using MaskOf = FloatingOr<X, bool>;
template <TensorLike X> MaskOf<X> operator<(const X& a, const AnyTensor& b) { return MaskOf<X>(detail::compare(ElementwiseOp::less, a, b)); }
template <TensorLike X> MaskOf<X> operator>(const X& a, const AnyTensor& b) { return MaskOf<X>(detail::compare(ElementwiseOp::less, b, a)); }
template <TensorLike X> MaskOf<X> operator<=(const X& a, const AnyTensor& b) { return MaskOf<X>(detail::compare(ElementwiseOp::less_equal, a, b)); }
template <TensorLike X> MaskOf<X> operator>=(const X& a, const AnyTensor& b) { return MaskOf<X>(detail::compare(ElementwiseOp::less_equal, b, a)); }
template <TensorLike X> MaskOf<X> equal(const X& a, const AnyTensor& b) { return MaskOf<X>(detail::compare(ElementwiseOp::equal, a, b)); }
template <TensorLike X> MaskOf<X> operator<(const X& x, double value) { return MaskOf<X>(detail::compare(ElementwiseOp::less, x, value, false)); }
template <TensorLike X> MaskOf<X> operator>(const X& x, double value) { return MaskOf<X>(detail::compare(ElementwiseOp::less, x, value, true)); }
template <TensorLike X> MaskOf<X> operator<=(const X& x, double value) { return MaskOf<X>(detail::compare(ElementwiseOp::less_equal, x, value, false)); }
template <TensorLike X> MaskOf<X> operator>=(const X& x, double value) { return MaskOf<X>(detail::compare(ElementwiseOp::less_equal, x, value, true)); }
// clang-format on

template <TensorLike X>
X is_finite(const X& x) {
  detail::check_types("is_finite", x);
  return X(detail::map(ElementwiseOp::is_finite, x.view()));
}

/// `chosen` where `mask` is not zero, else `otherwise`. Unlike a product with the mask, it keeps NaN out.
template <TensorLike X>
X where(const AnyTensor& mask, const X& chosen, const AnyTensor& otherwise) {
  if (!is_floating(chosen.dtype())) return X(detail::integer_where(mask.view(), chosen.view(), otherwise.view()));
  detail::check_types("where", chosen, otherwise);
  const Shape shapes[] = {chosen.shape(), otherwise.shape()};
  const View test = mask.dtype() == chosen.dtype()
                        ? mask.view()
                        : detail::copied(detail::as_type(mask.view(), DType::boolean), chosen.dtype());
  const X y(detail::map(ElementwiseOp::where, test, chosen.view(), {}, otherwise.view()));
  return record(y, {chosen, otherwise}, [shapes, test](const X& dy, Gradients& inputs) {
    const View sides[] = {dy.view(), detail::zeros_like(test, {})};
    for (std::size_t i = 0; i < 2; ++i) {
      if (inputs.wants(i))
        inputs.add(i, detail::sum_to(detail::map(ElementwiseOp::where, test, sides[i], {}, sides[1 - i]), shapes[i]));
    }
  });
}

template <TensorLike X>
X where(const AnyTensor& mask, const X& chosen, double otherwise) {
  return where(mask, chosen, detail::scalar_like(chosen, otherwise));
}

/// Of integers, rounding down. Division by zero gives zero, as in NumPy.
template <TensorLike X>
X floor_divide(const X& a, const AnyTensor& b) {
  return X(detail::integer_map("floor_divide", IntegerOp::floor_divide, a.view(), b.view()));
}
template <TensorLike X>
X floor_divide(const X& x, Index divisor) {
  return floor_divide(x, AnyTensor(detail::whole_like("floor_divide", x.view(), double(divisor))));
}

/// Of integers. It has the sign of `b`, as in Python, and is zero where `b` is.
template <TensorLike X>
X remainder(const X& a, const AnyTensor& b) {
  return X(detail::integer_map("remainder", IntegerOp::remainder, a.view(), b.view()));
}
template <TensorLike X>
X remainder(const X& x, Index divisor) {
  return remainder(x, AnyTensor(detail::whole_like("remainder", x.view(), double(divisor))));
}

/// x * sigmoid(x)
template <TensorLike X>
X silu(const X& x) {
  detail::check_types("silu", x);
  return record(X(detail::map(ElementwiseOp::gate, x.view(), x.view())), {x}, [input = x.view()](const X& dy) {
    return detail::map(ElementwiseOp::silu_gradient, dy.view(), input);
  });
}

/// x * sigmoid(logits), in one pass.
template <TensorLike X>
X gate(const X& x, const AnyTensor& logits) {
  detail::check_types("gate", x, logits);
  return record(X(detail::map(ElementwiseOp::gate, x.view(), logits.view())), {x, logits},
                [values = x.view(), gate_logits = logits.view()](const X& dy, Gradients& inputs) {
                  using namespace detail;
                  if (inputs.wants(1)) {
                    const View dsigmoid = sum_to(map(ElementwiseOp::multiply, dy.view(), values), gate_logits.shape());
                    inputs.add(1, map(ElementwiseOp::sigmoid_gradient, dsigmoid, gate_logits, {0, 1}));
                  }
                  if (inputs.wants(0))
                    inputs.add(0, sum_to(map(ElementwiseOp::gate, dy.view(), gate_logits), values.shape()));
                });
}

}  // namespace graphdepth
