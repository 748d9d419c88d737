#include <algorithm>
#include <numeric>

#include "backend/trial.hpp"

namespace graphdepth::testing {
namespace {

const std::vector<Shape> strided_shapes = {
    {}, {1}, {67}, {5, 17}, {3, 1, 160}, {2, 7, 5, 3}, {2, 3, 2, 1, 3, 4}, {3, 131, 127}};

/// Packed half of the time, else with the axes in any order and gaps along some.
Shape any_strides(Trial& trial, const Shape& shape) {
  Shape strides = shape.packed_strides();
  if (trial.coin()) return strides;
  std::vector<int> axes(shape.rank());
  std::iota(axes.begin(), axes.end(), 0);
  for (Index stride = trial.one_of({1, 1, 2}); !axes.empty();) {
    const auto axis = axes.begin() + trial.random.below(std::ssize(axes));
    strides[*axis] = stride;
    stride = stride * shape[*axis] + trial.one_of({0, 0, 3});
    axes.erase(axis);
  }
  return strides;
}

/// `shape` with some axes left to broadcasting.
Shape thinned(Trial& trial, Shape shape) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (trial.random.below(3) == 0) shape[axis] = 1;
  }
  return shape;
}

std::vector<DType> stored_types() {
  std::vector<DType> types = {DType::float32, DType::float16, DType::bfloat16, DType::int32,
                              DType::int64,   DType::uint8,   DType::boolean};
  for (const Trial& trial : trials()) {
    if (trial.type == DType::float64) types.push_back(trial.type);
  }
  return types;
}

void check_copy(Trial& trial, const Array& x, DType to, const Shape& shape) {
  Array y = x.broadcast(shape).exact();
  y.type = to;
  const Shape from_strides = any_strides(trial, x.shape);
  const Shape to_strides = any_strides(trial, shape);
  trial.check(text("copy ", x.type, x.shape, " by ", from_strides, " to ", to, shape, " by ", to_strides),
              [&](Stage& stage) {
                stage.run(op::Copy{stage.in(x, from_strides).broadcast(shape), stage.out("y", y, to_strides)});
              });
}

struct Mapping {
  ElementwiseOp function;
  int inputs;
  double p = 0, q = 0;
};

const std::vector<Mapping> forward_mappings = {{ElementwiseOp::constant, 0, -2.5},
                                               {ElementwiseOp::affine, 1, 1.5, -0.25},
                                               {ElementwiseOp::abs, 1},
                                               {ElementwiseOp::sqrt, 1},
                                               {ElementwiseOp::exp, 1},
                                               {ElementwiseOp::log, 1},
                                               {ElementwiseOp::tanh, 1},
                                               {ElementwiseOp::power, 1, 2},
                                               {ElementwiseOp::power, 1, 3},
                                               {ElementwiseOp::power, 1, -1.5},
                                               {ElementwiseOp::power, 1, 0},
                                               {ElementwiseOp::clamp, 1, -1, 0.5},
                                               {ElementwiseOp::relu, 1},
                                               {ElementwiseOp::sigmoid, 1, 0, 1},
                                               {ElementwiseOp::sigmoid, 1, 2, 10},
                                               {ElementwiseOp::gelu, 1},
                                               {ElementwiseOp::is_finite, 1},
                                               {ElementwiseOp::sin, 1},
                                               {ElementwiseOp::cos, 1},
                                               {ElementwiseOp::elu, 1, 1.5},
                                               {ElementwiseOp::leaky_relu, 1, 0.25},
                                               {ElementwiseOp::softplus, 1},
                                               {ElementwiseOp::add, 2},
                                               {ElementwiseOp::subtract, 2},
                                               {ElementwiseOp::multiply, 2},
                                               {ElementwiseOp::divide, 2},
                                               {ElementwiseOp::maximum, 2},
                                               {ElementwiseOp::minimum, 2},
                                               {ElementwiseOp::less, 2},
                                               {ElementwiseOp::less_equal, 2},
                                               {ElementwiseOp::equal, 2},
                                               {ElementwiseOp::gate, 2},
                                               {ElementwiseOp::where, 3}};

const std::vector<Mapping> gradient_mappings = {{ElementwiseOp::abs_gradient, 2},
                                                {ElementwiseOp::sqrt_gradient, 2},
                                                {ElementwiseOp::tanh_gradient, 2},
                                                {ElementwiseOp::power_gradient, 2, 2},
                                                {ElementwiseOp::power_gradient, 2, 3},
                                                {ElementwiseOp::power_gradient, 2, -1.5},
                                                {ElementwiseOp::power_gradient, 2, 1},
                                                {ElementwiseOp::power_gradient, 2, 0},
                                                {ElementwiseOp::clamp_gradient, 2, -1, 0.5},
                                                {ElementwiseOp::sigmoid_gradient, 2, 2, 10},
                                                {ElementwiseOp::relu_gradient, 2},
                                                {ElementwiseOp::gelu_gradient, 2},
                                                {ElementwiseOp::softmax_gradient, 3},
                                                {ElementwiseOp::log_softmax_gradient, 3},
                                                {ElementwiseOp::sin_gradient, 2},
                                                {ElementwiseOp::cos_gradient, 2},
                                                {ElementwiseOp::elu_gradient, 2, 1.5},
                                                {ElementwiseOp::leaky_relu_gradient, 2, 0.25},
                                                {ElementwiseOp::silu_gradient, 2}};

Rounded logistic(const Rounded& x) { return 1 / (1 + exp(-x)); }
Rounded gaussian_cdf(const Rounded& x) { return (1 + erf(x / std::numbers::sqrt2)) / 2; }

Rounded mapped(const Mapping& mapping, const Rounded& a, const Rounded& b, const Rounded& c) {
  const auto [function, inputs, p, q] = mapping;
  const auto exact = Rounded::exact;
  const bool unordered = std::isunordered(a.value, b.value);
  switch (function) {
    case ElementwiseOp::constant: return exact(p);
    case ElementwiseOp::affine: return p * a + q;
    case ElementwiseOp::abs: return exact(std::abs(a.value));
    case ElementwiseOp::sqrt: return sqrt(a);
    case ElementwiseOp::exp: return exp(a);
    case ElementwiseOp::log: return log(a);
    case ElementwiseOp::tanh: return tanh(a);
    case ElementwiseOp::power: return pow(a, p);
    case ElementwiseOp::clamp: return exact(std::clamp(a.value, p, q));
    case ElementwiseOp::relu: return exact(relu(a).value);
    case ElementwiseOp::sigmoid: return p + (q - p) * logistic(a);
    case ElementwiseOp::gelu: return a * gaussian_cdf(a);
    case ElementwiseOp::is_finite: return exact(std::isfinite(a.value));
    case ElementwiseOp::sin: return sin(a);
    case ElementwiseOp::cos: return cos(a);
    case ElementwiseOp::elu:
      return a.value < 0 ? p * a.through(std::expm1(a.value), std::exp(a.value)) : exact(a.value);
    case ElementwiseOp::leaky_relu: return a.value < 0 ? p * a : exact(a.value);
    case ElementwiseOp::softplus:
      return a.through(relu(a).value + std::log1p(std::exp(-std::abs(a.value))), logistic(a).value);
    case ElementwiseOp::add: return a + b;
    case ElementwiseOp::subtract: return a - b;
    case ElementwiseOp::multiply: return a * b;
    case ElementwiseOp::divide: return a / b;
    case ElementwiseOp::maximum: return exact(unordered ? not_a_number : std::max(a.value, b.value));
    case ElementwiseOp::minimum: return exact(unordered ? not_a_number : std::min(a.value, b.value));
    case ElementwiseOp::less: return exact(a.value < b.value);
    case ElementwiseOp::less_equal: return exact(a.value <= b.value);
    case ElementwiseOp::equal: return exact(a.value == b.value);
    case ElementwiseOp::gate: return a * logistic(b);
    case ElementwiseOp::abs_gradient: return exact(a.value * sign(b));
    case ElementwiseOp::sqrt_gradient: return a / (2 * b);
    case ElementwiseOp::tanh_gradient: return a * (1 - b * b);
    case ElementwiseOp::power_gradient: return p == 0 ? exact(0) : a * p * pow(b, p - 1);
    case ElementwiseOp::clamp_gradient: return exact(p <= b.value && b.value <= q ? a.value : 0);
    case ElementwiseOp::relu_gradient: return exact(b.value <= 0 ? 0 : a.value);
    case ElementwiseOp::sigmoid_gradient: return a * (q - p) * logistic(b) * logistic(-b);
    case ElementwiseOp::gelu_gradient:
      return a * (gaussian_cdf(b) + b * exp(-b * b / 2) / std::sqrt(2 * std::numbers::pi));
    case ElementwiseOp::softmax_gradient: return (a - c) * b;
    case ElementwiseOp::log_softmax_gradient: return a - c * exp(b);
    case ElementwiseOp::sin_gradient: return a * cos(b);
    case ElementwiseOp::cos_gradient: return -a * sin(b);
    case ElementwiseOp::elu_gradient: return b.value > 0 ? exact(a.value) : a * p * exp(b);
    case ElementwiseOp::leaky_relu_gradient: return b.value > 0 ? exact(a.value) : a * p;
    case ElementwiseOp::silu_gradient: return a * logistic(b) * (1 + b * (1 - logistic(b)));
    case ElementwiseOp::where: return exact(a.value != 0 ? b.value : c.value);
  }
  fail("no reference for function ", static_cast<int>(function));
}

/// Input number `in_place`, if the function has it, is y itself.
void check_map(Trial& trial, const Mapping& mapping, const Shape& shape, const std::function<Array(Shape)>& make_input,
               Index in_place = -1) {
  std::vector<Array> inputs;
  std::vector<Array> repeated;
  std::vector<Shape> strides;
  for (Index i = 0; i < 3; ++i) {
    inputs.push_back(make_input(i == in_place || trial.coin() ? shape : thinned(trial, shape)));
    repeated.push_back(inputs[i].broadcast(shape));
    strides.push_back(any_strides(trial, inputs[i].shape));
  }
  Array y(inputs[0].type, shape);
  for (Index i = 0; i < y.size(); ++i) y[i] = mapped(mapping, repeated[0][i], repeated[1][i], repeated[2][i]);
  const Shape y_strides = any_strides(trial, shape);

  const std::string description = text("function ", static_cast<int>(mapping.function), " with p = ", mapping.p, " to ",
                                       y.type, shape, " by ", y_strides, ", in place of input ", in_place);
  trial.check(description, [&](Stage& stage) {
    const View result = in_place < 0 ? stage.out("y", y, y_strides) : stage.in_out("y", inputs[in_place], y, y_strides);
    const auto input = [&](Index i) {
      if (i >= mapping.inputs) return View();
      return i == in_place ? result : stage.in(inputs[i], strides[i]).broadcast(shape);
    };
    stage.run(op::Elementwise{mapping.function, input(0), input(1), input(2), result, mapping.p, mapping.q});
  });
}

}  // namespace

TEST_CASE("Copy converts between all types and strides") {
  Trial trial = trials().front();
  for (const DType from : stored_types()) {
    for (const DType to : stored_types()) {
      for (const Shape& shape : strided_shapes) {
        if (shape.elements() > 1000 && from != to && to != trial.type) continue;
        // What an integer becomes in a type too narrow for it is not specified.
        const double low = !is_floating(from) && to == DType::uint8 ? 0 : -255;
        Array x = trial.uniform(from, trial.coin() ? shape : thinned(trial, shape), low, 255);
        for (Index i = 1; i < x.size(); i += 3) x[i] = 0;
        check_copy(trial, x, to, shape);
      }
    }
  }
}

TEST_CASE("Copy rounds ties to even, saturates integers and turns NaN into integer zero") {
  const std::vector<double> awkward = {not_a_number, infinity,    -infinity,     -0.9,      255.9,   256,
                                       0x1p31,       -0x1p31,     0x1p63,        -1e30,     65504,   65519,
                                       65520,        1 + 0x1p-11, 1 + 0x3p-11,   0x1p-24,   0x1p-25, 0x3p-25,
                                       1 + 0x1p-8,   1 + 0x3p-8,  0x1p31 - 0x80, 0x1p24 + 1};
  Trial trial = trials().front();
  for (const DType from : stored_types()) {
    if (!is_floating(from)) continue;
    const Array x = Array::exactly(from, {std::ssize(awkward)}, awkward);
    for (const DType to : stored_types()) check_copy(trial, x, to, x.shape);
  }
  const Array beyond_float = Array::exactly(DType::int32, {2}, {0x1p31 - 1, -0x1p24 - 1});
  check_copy(trial, beyond_float, DType::int64, beyond_float.shape);
}

TEST_CASE("Elementwise computes every function, between any strides and in place") {
  for (Trial& trial : trials()) {
    const auto ordinary = [&](const Shape& shape) { return trial.uniform(shape, -4, 4); };
    for (const auto& mappings : {forward_mappings, gradient_mappings}) {
      for (const Mapping& mapping : mappings) {
        for (const Shape& shape : strided_shapes) {
          if (shape.elements() > 1000 && mapping.function != ElementwiseOp::gate) continue;
          check_map(trial, mapping, shape, ordinary, trial.between(-1, mapping.inputs - 1));
        }
      }
    }
  }
}

TEST_CASE("Elementwise follows IEEE and PyTorch at kinks, extremes, infinities and NaN") {
  for (Trial& trial : trials()) {
    std::vector<double> values = {0, -0.0, 1, -1, 0.5, 1e-3, -1e-3, 9, -9};
    const auto awkward = [&](const Shape& shape) { return trial.among(shape, values); };
    const auto check_all = [&](const std::vector<Mapping>& mappings, int max_inputs) {
      for (const Mapping& mapping : mappings) {
        if (mapping.inputs <= max_inputs) check_map(trial, mapping, {41, 43}, awkward, 0);
      }
    };
    check_all(gradient_mappings, 2);
    values.insert(values.end(), {30, -30, infinity, -infinity, not_a_number});
    check_all(forward_mappings, 3);
    values.insert(values.end(), {88, -87, 200, -200, 1000, -1000, 8191, 30000});
    check_all(forward_mappings, 1);
  }
}

TEST_CASE("Elementwise fills every floating type with a constant") {
  Trial trial = trials().front();
  for (const DType type : stored_types()) {
    if (!is_floating(type)) continue;
    const auto unused = [&](const Shape& shape) { return Array(type, shape); };
    for (const Shape& shape : strided_shapes) check_map(trial, {ElementwiseOp::constant, 0, 0.1}, shape, unused);
  }
}

}  // namespace graphdepth::testing
