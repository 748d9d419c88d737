#include <algorithm>

#include "backend/trial.hpp"

namespace graphdepth::testing {
namespace {

const std::vector<DType> integer_types = {DType::int64, DType::int32, DType::uint8};

/// A matrix, and another of its shape that is packed, transposed, or one repeated row, column or value.
template <class Function>
void check_pairs(Trial& trial, DType type, DType result, Function function,
                 double (*formula)(Function, double, double)) {
  for (const Shape& shape : {Shape{1, 1}, {5, 19}, {2, 600}}) {
    const double low = type == DType::uint8 ? 0 : -6;
    const auto draw = [&](const Shape& sizes) {
      return is_floating(type) ? trial.among(sizes, {0, -0.0, 1, 0.5, -infinity, not_a_number})
                               : trial.uniform(type, sizes, low, 7);
    };
    const Array a = draw(shape);
    const Array b = draw({trial.one_of({1, shape[0]}), trial.one_of({1, shape[1]})});
    const Array repeated = b.broadcast(shape);
    Array y(result, shape);
    for (Index i = 0; i < y.size(); ++i) {
      const double value = formula(function, a[i].value, repeated[i].value);
      y[i] = Rounded::exact(type == DType::uint8 && value < 0 ? value + 256 : value);
    }
    const Shape strides = trial.coin() ? shape.packed_strides() : Shape{1, shape[0]};
    trial.check(
        text("function ", int(function), " of ", type, shape, " by ", strides, " and ", b.shape), [&](Stage& stage) {
          using Call = std::conditional_t<std::is_same_v<Function, Comparison>, op::Compare, op::IntegerElementwise>;
          stage.run(Call{function, stage.in(a, strides), stage.in(b).broadcast(shape), stage.out("y", y)});
        });
  }
}

double comparison_formula(Comparison comparison, double a, double b) {
  const bool results[] = {a == b, a != b, a < b, a <= b};
  return results[int(comparison)] ? 1 : 0;
}

double integer_formula(IntegerOp function, double a, double b) {
  const double quotient = b == 0 ? 0 : std::floor(a / b);
  const double results[] = {a + b,          a - b,         a * b, quotient, b == 0 ? 0 : a - b * quotient,
                            std::max(a, b), std::min(a, b)};
  return results[int(function)];
}

}  // namespace

TEST_CASE("Compare takes every type and any strides") {
  for (Trial& trial : trials()) {
    for (int i = 0; i <= int(Comparison::less_equal); ++i) {
      check_pairs(trial, trial.type, DType::boolean, Comparison(i), comparison_formula);
      for (const DType type : integer_types)
        check_pairs(trial, type, DType::boolean, Comparison(i), comparison_formula);
    }
  }
}

TEST_CASE("IntegerElementwise rounds down, wraps around and gives zero for a zero divisor") {
  Trial trial = trials().front();
  for (const DType type : integer_types) {
    for (int i = 0; i <= int(IntegerOp::minimum); ++i) check_pairs(trial, type, type, IntegerOp(i), integer_formula);
  }
  const Array lowest = Array::exactly(DType::int64, {}, {-0x1p63});
  const Array minus_one = Array::exactly(DType::int64, {}, {-1});
  trial.check("the lowest value over -1", [&](Stage& stage) {
    stage.run(
        op::IntegerElementwise{IntegerOp::floor_divide, stage.in(lowest), stage.in(minus_one), stage.out("y", lowest)});
  });
}

TEST_CASE("IntegerReduce widens to int64") {
  Trial trial = trials().front();
  for (const DType type : integer_types) {
    for (const Shape& shape : {Shape{1, 1, 1}, {3, 70, 1}, {2, 9, 21}, {1, 5000, 1}}) {
      const Array x = trial.uniform(type, shape, type == DType::uint8 ? 0 : -2e9, type == DType::uint8 ? 255 : 2e9);
      for (const Reduction reduction : {Reduction::sum, Reduction::max, Reduction::min}) {
        Array y(DType::int64, {shape[0], shape[2]});
        const IntegerOp steps[] = {IntegerOp::add, IntegerOp::maximum, IntegerOp::minimum};
        for (Index at = 0; at < x.size(); ++at) {
          double& total = y[at / shape[2] / shape[1] * shape[2] + at % shape[2]].value;
          total =
              at / shape[2] % shape[1] == 0 ? x[at].value : integer_formula(steps[int(reduction)], total, x[at].value);
        }
        trial.check(text("reduction ", int(reduction), " of ", type, shape),
                    [&](Stage& stage) { stage.run(op::IntegerReduce{reduction, stage.in(x), stage.out("y", y)}); });
      }
    }
  }
}

}  // namespace graphdepth::testing
