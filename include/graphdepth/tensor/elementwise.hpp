#pragma once

#include "graphdepth/tensor/autograd.hpp"
#include "graphdepth/tensor/compute.hpp"

/// Operations on each element. Operands broadcast as in NumPy and must hold the same floating type.
namespace graphdepth {
namespace detail {

enum class Saves : std::uint8_t { nothing, input, result };

/// y = function(x), whose gradient is gradient(dy, what it saves).
[[gnu::noinline]] inline AnyTensor unary(const char* name, const AnyTensor& x, ElementwiseOp function,
                                         ElementwiseOp gradient, Saves saves, Constants constants = {}) {
  check_types(name, x);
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
  check_types("comparison", a, b);
  require(b.defined(), "comparison: the second tensor is undefined");
  return AnyTensor(map(function, a.view(), b.view()));
}

inline AnyTensor scalar_like(const AnyTensor& x, double value) {
  return AnyTensor::full({}, value, x.device(), x.dtype());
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

template <TensorLike X> X operator+(const X& a, const AnyTensor& b) { return X(detail::binary("+", ElementwiseOp::add, a, b)); }
template <TensorLike X> X operator-(const X& a, const AnyTensor& b) { return X(detail::binary("-", ElementwiseOp::subtract, a, b)); }
template <TensorLike X> X operator*(const X& a, const AnyTensor& b) { return X(detail::binary("*", ElementwiseOp::multiply, a, b)); }
template <TensorLike X> X operator/(const X& a, const AnyTensor& b) { return X(detail::binary("/", ElementwiseOp::divide, a, b)); }
template <TensorLike X> X maximum(const X& a, const AnyTensor& b) { return X(detail::binary("maximum", ElementwiseOp::maximum, a, b)); }
template <TensorLike X> X minimum(const X& a, const AnyTensor& b) { return X(detail::binary("minimum", ElementwiseOp::minimum, a, b)); }

template <TensorLike X> X operator-(const X& x) { return affine(x, -1, 0); }
template <TensorLike X> X operator+(const X& x, double value) { return affine(x, 1, value); }
template <TensorLike X> X operator-(const X& x, double value) { return affine(x, 1, -value); }
template <TensorLike X> X operator*(const X& x, double value) { return affine(x, value, 0); }
template <TensorLike X> X operator/(const X& x, double value) { return x / detail::scalar_like(x, value); }
template <TensorLike X> X operator+(double value, const X& x) { return affine(x, 1, value); }
template <TensorLike X> X operator-(double value, const X& x) { return affine(x, -1, value); }
template <TensorLike X> X operator*(double value, const X& x) { return affine(x, value, 0); }
template <TensorLike X> X operator/(double value, const X& x) { return X(detail::scalar_like(x, value) / x); }

// Comparisons give masks of 1 and 0 in their operands' type, ready to multiply by, and have no gradient.
template <TensorLike X> X operator<(const X& a, const AnyTensor& b) { return X(detail::compare(ElementwiseOp::less, a, b)); }
template <TensorLike X> X operator>(const X& a, const AnyTensor& b) { return X(detail::compare(ElementwiseOp::less, b, a)); }
template <TensorLike X> X operator<=(const X& a, const AnyTensor& b) { return X(detail::compare(ElementwiseOp::less_equal, a, b)); }
template <TensorLike X> X operator>=(const X& a, const AnyTensor& b) { return X(detail::compare(ElementwiseOp::less_equal, b, a)); }
template <TensorLike X> X equal(const X& a, const AnyTensor& b) { return X(detail::compare(ElementwiseOp::equal, a, b)); }
template <TensorLike X> X operator<(const X& x, double value) { return x < detail::scalar_like(x, value); }
template <TensorLike X> X operator>(const X& x, double value) { return x > detail::scalar_like(x, value); }
template <TensorLike X> X operator<=(const X& x, double value) { return x <= detail::scalar_like(x, value); }
template <TensorLike X> X operator>=(const X& x, double value) { return x >= detail::scalar_like(x, value); }
// clang-format on

template <TensorLike X>
X is_finite(const X& x) {
  detail::check_types("is_finite", x);
  return X(detail::map(ElementwiseOp::is_finite, x.view()));
}

/// `chosen` where `mask` is not zero, else `otherwise`. Unlike a product with the mask, it keeps NaN out.
template <TensorLike X>
X where(const AnyTensor& mask, const X& chosen, const AnyTensor& otherwise) {
  detail::check_types("where", chosen, mask);
  detail::check_types("where", chosen, otherwise);
  const Shape shapes[] = {chosen.shape(), otherwise.shape()};
  const X y(detail::map(ElementwiseOp::where, mask.view(), chosen.view(), {}, otherwise.view()));
  return record(y, {chosen, otherwise}, [shapes, test = mask.view()](const X& dy, Gradients& inputs) {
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
