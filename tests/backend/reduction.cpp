#include <algorithm>

#include "backend/trial.hpp"

namespace graphdepth::testing {
namespace {

void check_reduce(Trial& trial, Reduction reduction, const Array& x) {
  const Index count = x.shape[1];
  const Index inner = x.shape[2];
  const double scale = trial.coin() ? 1 : 1.0 / static_cast<double>(count);
  Array y(x.type, {x.shape[0], inner});
  for (Index i = 0; i < y.size(); ++i) {
    const Index first = i / inner * count * inner + i % inner;
    Rounded result = x[first];
    for (Index j = 1; j < count; ++j) {
      const Rounded& next = x[first + j * inner];
      if (reduction == Reduction::sum) {
        result += next;
      } else if (std::isnan(next.value) ||
                 (reduction == Reduction::max ? next.value > result.value : next.value < result.value)) {
        result = next;
      }
    }
    y[i] = scale * result;
  }
  trial.check(text("reduction ", static_cast<int>(reduction), " of ", x.shape, " times ", scale),
              [&](Stage& stage) { stage.run(op::Reduce{reduction, stage.in(x), stage.out("y", y), scale}); });
}

void check_softmax(const Trial& trial, const Array& x) {
  const Index channels = x.shape[-1];
  Array y(x.type, x.shape);
  for (Index row = 0; row < x.size(); row += channels) {
    double largest = -infinity;
    for (Index i = row; i < row + channels; ++i) largest = std::max(largest, x[i].value);
    Rounded sum;
    for (Index i = row; i < row + channels; ++i) {
      y[i] = x[i].value == -infinity ? Rounded() : exp(x[i] - largest);
      sum += y[i];
    }
    for (Index i = row; i < row + channels; ++i) y[i] = y[i] / sum;
  }
  trial.check(text("softmax of ", x.shape),
              [&](Stage& stage) { stage.run(op::Softmax{stage.in(x), stage.out("y", y)}); });
}

}  // namespace

TEST_CASE("Reduce sums and finds extremes, and NaN wins") {
  const std::vector<Shape> shapes = {{1, 1, 1},   {3, 1, 17},    {5, 3, 1},     {7, 67, 1},    {2, 35, 3},
                                     {3, 9, 160}, {1, 40001, 1}, {1, 2500, 17}, {2, 300, 131}, {1300, 37, 1}};
  for (Trial& trial : trials()) {
    for (const Shape& shape : shapes) {
      // Values of one sign show up lanes that were padded with zeros.
      check_reduce(trial, Reduction::max, trial.uniform(shape, -3, -1));
      check_reduce(trial, Reduction::min, trial.uniform(shape, 1, 3));
      Array x = trial.uniform(shape);
      check_reduce(trial, Reduction::sum, x);
      x[0] = x[x.size() - 1] = x[trial.random.below(x.size())] = not_a_number;
      for (const Reduction reduction : {Reduction::sum, Reduction::max, Reduction::min}) {
        check_reduce(trial, reduction, x);
      }
    }
    check_reduce(trial, Reduction::max, Array(trial.type, {2, 19, 3}, -infinity));
    check_reduce(trial, Reduction::min, Array(trial.type, {2, 19, 1}, infinity));
  }
}

TEST_CASE("Softmax is stable for large, masked and NaN inputs") {
  for (Trial& trial : trials()) {
    for (const Shape& shape : {Shape{1}, {4, 3}, {2, 3, 17}, {300, 160}, {2, 1031}}) {
      check_softmax(trial, trial.uniform(shape, -5, 5));
      check_softmax(trial, trial.uniform(shape, -300, -290));
      check_softmax(trial, trial.uniform(shape, 200, 230));
    }
    Array x = trial.uniform({3, 21});
    x[0] = x[20] = -infinity;
    x[30] = not_a_number;
    check_softmax(trial, x);
  }
}

}  // namespace graphdepth::testing
