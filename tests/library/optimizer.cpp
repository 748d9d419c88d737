#include <cmath>

#include "graphdepth/graphdepth.hpp"
#include "io/scratch.hpp"

namespace graphdepth::testing {
namespace {

/// Adam at rate 0.01 on a * a, and on b * b in the steps that ask for it. Both start at 1.
struct TwoScalars {
  Module module;
  AnyTensor a = module.scope().constant("a", {1}, 1);
  AnyTensor b = module.scope().constant("b", {1}, 1);
  Adam optimizer{module.parameters(), {.learning_rate = 0.01}};

  void train(int steps, bool with_b) {
    for (int step = 0; step < steps; ++step) {
      optimizer.backward(with_b ? a * a + b * b : a * a);
      optimizer.step();
    }
  }
  float value_of_b() const { return Tensor<float>(b).item(); }

  std::vector<Parameter> state() const {
    std::vector<Parameter> tensors = optimizer.state();
    tensors.insert(tensors.end(), module.state().begin(), module.state().end());
    return tensors;
  }
};

/// The algorithm in torch.optim.Adam's documentation, on b * b.
double documented_adam(int steps) {
  double b = 1;
  double m = 0;
  double v = 0;
  for (int t = 1; t <= steps; ++t) {
    m = 0.9 * m + 0.1 * 2 * b;
    v = 0.999 * v + 0.001 * 4 * b * b;
    b -= 0.01 * (m / (1 - std::pow(0.9, t))) / (std::sqrt(v / (1 - std::pow(0.999, t))) + 1e-8);
  }
  return b;
}

void transfer(const std::vector<Parameter>& saved, const std::vector<Parameter>& loaded) {
  const Scratch scratch;
  TensorWriter writer;
  writer.add(saved);
  writer.write(scratch / "state.safetensors");
  load_tensors(loaded, Safetensors::open(scratch / "state.safetensors"));
}

}  // namespace

TEST_CASE("Adam counts each parameter's own steps, and resumes with those counts") {
  TwoScalars run;
  run.train(1000, false);
  run.train(20, true);
  CHECK(run.value_of_b() == doctest::Approx(0.8027).epsilon(5e-5));
  CHECK(run.value_of_b() == doctest::Approx(documented_adam(20)).epsilon(1e-6));

  run.train(7, false);
  TwoScalars resumed;
  transfer(run.state(), resumed.state());
  run.train(10, true);
  resumed.train(10, true);
  CHECK(run.value_of_b() == doctest::Approx(documented_adam(30)).epsilon(1e-6));
  CHECK(resumed.value_of_b() == run.value_of_b());
}

TEST_CASE("An optimizer state with one count for all parameters, as 0.1 wrote it, resumes with the same bits") {
  TwoScalars run;
  run.train(9, true);
  std::vector<Parameter> old_format = run.state();
  REQUIRE(std::erase_if(old_format, [](const Parameter& tensor) { return tensor.name.starts_with("missed_steps."); }) ==
          2);
  TwoScalars resumed;
  resumed.train(3, false);  // Its own counts must not survive the load.
  transfer(old_format, resumed.state());
  run.train(5, true);
  resumed.train(5, true);
  CHECK(resumed.value_of_b() == run.value_of_b());
}

TEST_CASE("SGD resumes with the velocities of groups whose names repeat") {
  struct Run {
    Module first, second;
    AnyTensor a = first.scope().constant("weight", {1}, 1), b = second.scope().constant("weight", {1}, 2);
    SGD optimizer{first.parameters(), {.learning_rate = 0.1, .momentum = 0.9}};
    std::size_t group = optimizer.add_param_group(second.parameters(), {.learning_rate = 0.01});

    float step() {
      optimizer.backward(a * a * b);
      optimizer.step();
      return Tensor<float>(a + b).item();
    }
  } run, resumed;
  run.step();
  transfer(run.optimizer.state(), resumed.optimizer.state());
  transfer(run.first.state(), resumed.first.state());
  transfer(run.second.state(), resumed.second.state());
  CHECK(resumed.step() == run.step());
  run.optimizer.set_learning_rate(0);
  CHECK(run.step() == run.step());
  check_refused([&] { run.optimizer.add_param_group(run.second.parameters()); }, {"two groups"});
  check_refused([&] { run.optimizer.set_learning_rate(1, 2); }, {"no group 2"});
  check_refused([&] { run.first.parameters("weigh"); }, {"no part"});
}

}  // namespace graphdepth::testing
