#include <algorithm>
#include <future>

#include "backend/trial.hpp"

namespace graphdepth::testing {
namespace {

/// total += x x, by way of a temporary.
void add_square(const Device& device, const View& x, const View& total) {
  const View square = View::allocate(device, x.dtype(), x.shape());
  run_on(device, op::Matmul{x, x, square});
  run_on(device, op::Elementwise{.function = ElementwiseOp::add, .a = total, .b = square, .y = total});
}

/// For matrices of small whole numbers, whose sums are exact in every type.
Array sum_of_squares(const std::vector<Array>& matrices) {
  Array total(matrices[0].type, matrices[0].shape);
  const Index n = total.shape[1];
  for (const Array& x : matrices) {
    for (Index i = 0; i < total.size(); ++i) {
      for (Index k = 0; k < n; ++k) total[i].value += x[i / n * n + k].value * x[k * n + i % n].value;
    }
  }
  return total;
}

std::vector<Array> whole_matrices(Trial& trial, Index size) {
  const auto matrix = [&] { return trial.among({1, size, size}, {-1, 0, 1}); };
  return {matrix(), matrix(), matrix(), matrix()};
}

}  // namespace

TEST_CASE("A replayable function acts once per call, on what its inputs then hold") {
  for (Trial& trial : trials()) {
    const std::vector<Array> matrices = whole_matrices(trial, 9);
    const Array zeros(trial.type, matrices[0].shape);
    const Array expected = sum_of_squares(matrices);
    trial.check("replay", [&](Stage& stage) {
      const Device& device = stage.device();
      const View x = stage.in_out("x", zeros, matrices.back());
      const View total = stage.in_out("total", zeros, expected);
      const std::function<void()> replay = device.backend().replayable([&] { add_square(device, x, total); });
      for (const Array& matrix : matrices) {
        // A new operand would land on the function's temporary if that had gone back to the allocator.
        stage.run(op::Copy{stage.in(matrix), x});
        replay();
      }
      device.backend().synchronize();
    });
  }
}

TEST_CASE("Calls may come from several threads") {
  for (Trial& trial : trials()) {
    const std::vector<Array> matrices = whole_matrices(trial, 96);
    const Array zeros(trial.type, matrices[0].shape);
    const Array expected = sum_of_squares(matrices);
    trial.check("three callers", [&](Stage& stage) {
      std::vector<View> inputs;
      std::ranges::transform(matrices, std::back_inserter(inputs), [&](const Array& x) { return stage.in(x); });
      std::array<std::future<void>, 3> callers;
      for (std::future<void>& caller : callers) {
        caller = std::async(std::launch::async, [&, total = stage.in_out("total", zeros, expected)] {
          for (const View& x : inputs) add_square(stage.device(), x, total);
        });
      }
      for (std::future<void>& caller : callers) caller.get();
    });
  }
}

}  // namespace graphdepth::testing
