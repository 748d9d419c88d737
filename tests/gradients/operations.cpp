#include "gradients/finite_differences.hpp"
#include "graphdepth/tensor/elementwise.hpp"
#include "graphdepth/tensor/layout.hpp"
#include "graphdepth/tensor/matmul.hpp"
#include "graphdepth/tensor/reductions.hpp"

// Names each case by its own expression.
#define CHECK_OF_X(expression, value) check_gradient(#expression, [&](const Doubles& x) { return expression; }, value)
#define CHECK_OF_A_AND_B(expression, first, second) \
  check_gradient(#expression, [&](const Doubles& a, const Doubles& b) { return expression; }, first, second)

namespace graphdepth::testing {

TEST_CASE("Gradients of functions of one tensor") {
  for (const Doubles& any : {sample({3, 7}), transpose(sample({2, 5, 3})), slice(sample({4, 9}), 1, 1, 8, 2)}) {
    CHECK_OF_X(affine(x, 1.5, -3), any);
    CHECK_OF_X(-x, any);
    CHECK_OF_X(abs(x), any);
    CHECK_OF_X(exp(x), any);
    CHECK_OF_X(tanh(x), any);
    CHECK_OF_X(pow(x, 2), any);
    CHECK_OF_X(pow(x, 3), any);
    CHECK_OF_X(clamp(x, -1, 0.5), any);
    CHECK_OF_X(relu(x), any);
    CHECK_OF_X(sigmoid(x), any);
    CHECK_OF_X(sigmoid(x, 2, 10), any);
    CHECK_OF_X(gelu(x), any);
    CHECK_OF_X((x + 2) * (3 + x), any);
    CHECK_OF_X((x - 2) * (3 - x), any);
    CHECK_OF_X(x * 2 + 3 * x + x / 7, any);
    CHECK_OF_X(where(x > 0.5, x, 3), any);
  }
  for (const Doubles& positive : {sample({3, 7}, 0.2, 3), sample({}, 0.2, 3)}) {
    CHECK_OF_X(sqrt(x), positive);
    CHECK_OF_X(log(x), positive);
    CHECK_OF_X(pow(x, -1.5), positive);
    CHECK_OF_X(3 / x, positive);
  }
}

TEST_CASE("Gradients of functions of two tensors, with broadcasting") {
  const std::vector<std::pair<Shape, Shape>> shapes = {
      {{3, 7}, {3, 7}}, {{3, 7}, {7}}, {{4, 1}, {2, 1, 9}}, {{2, 3, 4, 5}, {2, 1, 1, 5}}, {{5, 1, 3}, {2, 5, 4, 3}}};
  for (const auto& [left, right] : shapes) {
    const std::string operands = text(left, " and ", right);
    INFO(operands);
    const Doubles first = sample(left, -1, 4);
    const Doubles second = sample(right, 0.5, 2.5);
    CHECK_OF_A_AND_B(a + b, first, second);
    CHECK_OF_A_AND_B(a - b, first, second);
    CHECK_OF_A_AND_B(a * b, first, second);
    CHECK_OF_A_AND_B(a / b, first, second);
    CHECK_OF_A_AND_B(maximum(a, b), first, second);
    CHECK_OF_A_AND_B(minimum(a, b), first, second);
    CHECK_OF_A_AND_B(gate(a, b), first, second);
    CHECK_OF_A_AND_B(gate(b, a), first, second);
    CHECK_OF_A_AND_B(where(a < b, a * a, b), first, second);
    CHECK_OF_X(x * second, first);
    CHECK_OF_X(first * x, second);
    CHECK_OF_X(first / x, second);
  }
  CHECK_OF_A_AND_B(a * b - b / (a * a + 1), sample({}), sample({2, 3}));
  // A central difference across a tie gives each side half, as the gradient should.
  CHECK_OF_A_AND_B(maximum(a, b), sample({5}), sample({5}));
}

TEST_CASE("Gradients of reductions") {
  for (const Shape& axes : {Shape{}, {0}, {1}, {-1}, {1, 2}, {0, 2}, {3, 0}}) {
    for (const bool keep : {false, true}) {
      INFO(text("axes ", axes, ", keep ", keep));
      const Doubles any = keep ? sample({2, 3, 4, 5}) : transpose(sample({2, 5, 4, 3}), 1, 3);
      CHECK_OF_X(sum(x, axes, keep), any);
      CHECK_OF_X(mean(x, axes, keep), any);
      CHECK_OF_X(max(x, axes, keep), any);
      CHECK_OF_X(min(x, axes, keep), any);
    }
  }
  CHECK_OF_X(max(x), Doubles::from({3}, {2, -1, 2}));
}

TEST_CASE("Gradients of views, copies and joins") {
  const Doubles any = sample({2, 3, 4});
  CHECK_OF_X(reshape(x, {4, -1}), any);
  CHECK_OF_X(reshape(transpose(x), {-1}), any);
  CHECK_OF_X(permute(x, {2, 0, 1}), any);
  CHECK_OF_X(permute(x, {-2, -1, 0}), any);
  CHECK_OF_X(transpose(x, 0, 2), any);
  CHECK_OF_X(slice(x, 1, 1, 3), any);
  CHECK_OF_X(slice(slice(x, -1, 0, -1, 2), 0, 1, 2), any);
  CHECK_OF_X(broadcast_to(slice(x, 1, 0, 1), {3, 2, 5, 4}), any);
  CHECK_OF_X(clone(transpose(x)), any);
  CHECK_OF_X(concat({x, x * x, x}, 0), any);
  CHECK_OF_A_AND_B(concat({a, b}, 1), any, sample({2, 1, 4}));
  CHECK_OF_A_AND_B(concat({a, transpose(b)}, -1), any, sample({2, 5, 3}));
}

TEST_CASE("The gradient of a cast returns in the input's type") {
  // float32 is too coarse for finite differences, but these numbers are exact in it.
  const Doubles x = Doubles::from({3}, {1.5, -2, 0.25}).with_gradient();
  sum(pow(cast<float>(x), 2)).backward();
  CHECK(x.gradient().to_vector() == std::vector<double>{3, -4, 0.5});
}

TEST_CASE("Gradients of matrix products") {
  const std::vector<std::pair<Shape, Shape>> shapes = {
      {{3, 5}, {5, 4}},       {{1, 1}, {1, 1}},       {{2, 3, 5}, {5, 4}},       {{3, 5}, {2, 5, 4}},
      {{2, 3, 5}, {2, 5, 4}}, {{1, 3, 5}, {2, 5, 1}}, {{2, 1, 3, 5}, {3, 5, 2}}, {{2, 3, 1, 5}, {5, 2}}};
  for (const auto& [left, right] : shapes) {
    const std::string operands = text(left, " times ", right);
    INFO(operands);
    CHECK_OF_A_AND_B(matmul(a, b), sample(left), sample(right, -1, 1));
    CHECK_OF_A_AND_B(transpose(matmul(transpose(b), transpose(a))), sample(left), sample(right, -1, 1));
  }
  CHECK_OF_X(matmul(x, transpose(x)), sample({2, 3, 5}));
  CHECK_OF_X(matmul(slice(x, 1, 0, 6, 2), slice(x, 0, 1, 4)), sample({4, 6}));
}

TEST_CASE("Gradients add up where a result is used several times") {
  const auto reuse = [](const Doubles& x) {
    const Doubles y = tanh(x);
    const Doubles z = y + x;
    return (z + z) * y + transpose(z) - mean(y, {0}) + reshape(z, {4, 4});
  };
  check_gradient("reuse", reuse, sample({4, 4}));
}

TEST_CASE("A gradient of the user's own joins the others") {
  const auto hypotenuse = [](const Doubles& a, const Doubles& b) {
    const Doubles y = sqrt(pow(a.detach(), 2) + pow(b.detach(), 2));
    return record(y, {a, b}, [y, first = a.detach(), second = b.detach()](const Doubles& dy, Gradients& inputs) {
      inputs.add(0, dy * first / y);
      inputs.add(1, dy * second / y);
    });
  };
  CHECK_OF_A_AND_B(log(hypotenuse(a, a * b)), sample({3, 4}), sample({3, 4}, 1, 2));
}

}  // namespace graphdepth::testing
