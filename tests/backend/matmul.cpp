#include "backend/trial.hpp"

namespace graphdepth::testing {
namespace {

Shape matrix_strides(const Shape& shape, bool by_columns) {
  return by_columns ? Shape{shape[1] * shape[2], 1, shape[1]} : shape.packed_strides();
}

/// A batch of one in either operand is repeated with a stride of zero.
void check_matmul(const Trial& trial, const Array& a, const Array& b, Index batch) {
  const Index m = a.shape[1];
  const Index k = a.shape[2];
  const Index n = b.shape[2];
  Array y(a.type, {batch, m, n});
  for (Index row = 0; row < batch * m; ++row) {
    const Index a_row = row * k % a.size();
    const Index b_matrix = row / m * k * n % b.size();
    for (Index i = 0; i < k; ++i) {
      for (Index column = 0; column < n; ++column) y[row * n + column] += a[a_row + i] * b[b_matrix + i * n + column];
    }
  }
  for (const bool a_by_columns : {false, true}) {
    for (const bool b_by_columns : {false, true}) {
      const Shape a_strides = matrix_strides(a.shape, a_by_columns);
      const Shape b_strides = matrix_strides(b.shape, b_by_columns);
      trial.check(text(a.shape, " by ", a_strides, " times ", b.shape, " by ", b_strides), [&](Stage& stage) {
        stage.run(op::Matmul{stage.in(a, a_strides).broadcast({batch, m, k}),
                             stage.in(b, b_strides).broadcast({batch, k, n}), stage.out("y", y)});
      });
    }
  }
}

}  // namespace

TEST_CASE("Matmul takes matrices by rows or columns, batched or repeated") {
  for (Trial& trial : trials()) {
    for (int repeat = 0; repeat < 24; ++repeat) {
      const Index batch = trial.between(1, 3);
      const Index k = trial.channels();
      const Array a = trial.uniform({trial.one_of({1, batch}), trial.one_of({1, 2, 7, 16, 29}), k});
      const Array b = trial.uniform({trial.one_of({1, batch}), k, trial.channels()});
      check_matmul(trial, a, b, batch);
    }
  }
}

TEST_CASE("Matmul takes long batches of small matrices") {
  for (Trial& trial : trials()) {
    for (const Shape& sizes : {Shape{1500, 3, 3, 3}, {40, 1, 5, 1}, {40, 4, 1, 9}, {9, 2, 20, 17}}) {
      const Array a = trial.uniform({sizes[0], sizes[1], sizes[2]});
      check_matmul(trial, a, trial.uniform({sizes[0], sizes[2], sizes[3]}), sizes[0]);
    }
  }
}

TEST_CASE("Matmul keeps NaN to its row and column") {
  for (Trial& trial : trials()) {
    Array a = trial.uniform({1, 9, 19});
    Array b = trial.uniform({1, 19, 21});
    a[19] = b[21] = not_a_number;
    check_matmul(trial, a, b, 1);
  }
}

TEST_CASE("Matmul spans several cache blocks along each axis" * doctest::test_suite("large")) {
  for (Trial& trial : trials()) {
    for (const Shape& sizes : {Shape{37, 1130, 70}, {5, 300, 1100}, {1100, 40, 50}, {1, 1130, 610}, {130, 131, 133}}) {
      const Array a = trial.uniform({1, sizes[0], sizes[1]});
      check_matmul(trial, a, trial.uniform({1, sizes[1], sizes[2]}), 1);
    }
  }
}

}  // namespace graphdepth::testing
