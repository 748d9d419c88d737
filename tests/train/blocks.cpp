#include <doctest/doctest.h>

#include "../../apps/cli/ablations.hpp"
#include "graphdepth/eval/flops.hpp"
#include "graphdepth/tensor/reductions.hpp"
#include "graphdepth/train/recipe.hpp"
#include "train/batches.hpp"

using namespace graphdepth;
using namespace graphdepth::testing;

TEST_CASE("the example blocks equal NumPy's in expected.py") {
  const auto wave = [](const Shape& shape, double pace) {
    return Tensor<double>::generate(shape, [&](Index i) { return std::sin(pace * double(i)); });
  };
  constexpr std::array expected{0.853525609834, 0.679810073409};
  for (std::size_t kind = 0; kind < expected.size(); ++kind) {
    const Module module({.type = DType::float64});
    const auto block = cli::known_blocks[kind].make(module.scope(), 64, {2, 3});
    for (double pace = 0; const Parameter& tensor : module.state())
      tensor.assign(wave(tensor.value.shape(), ++pace) * 0.3);
    const Shape map{2, 2, 3, 64};
    CHECK(sum(wave(map, 1.3) * (*block)(wave(map, 0.7))).item() == doctest::Approx(expected[kind]).epsilon(1e-9));
  }
}

TEST_CASE("every row of the ablation tables trains" * doctest::test_suite("slow")) {
  const Batch batch = batch_of({1, 2}, {1, 1});
  for (const int table : {5, 6}) {
    for (const cli::Ablation& row : cli::ablation_table(table)) {
      INFO(std::string(row.title));
      AnyGraphDepth model(row.applied_to({.encoder = Encoder::resnet18, .block_input = batch_input}));
      model.train();
      AdamW optimizer = Recipe{}.optimizer_for(model, 10);
      TrainingStep step(model, optimizer, batch_input);
      step.differentiate(batch);
      const auto weights = model.parameters();
      CHECK(std::all_of(weights.begin(), weights.end(),
                        [](const Parameter& weight) { return weight.value.gradient().defined(); }));
      optimizer.step();
      for (int i = 0; i < 3; ++i) step.run(batch);
      const std::vector<float> losses = step.take_losses();
      CHECK(losses[2] < losses[0]);
    }
  }
}

TEST_CASE("parameters and FLOPs equal those that PyTorch counts for the oracle") {
  const AnyGraphDepth model({}, {.random_weights = false});
  CHECK(model.parameter_count() == 58'309'026);
  // Our two heads share one 1x1 convolution, half of whose weights are zeros.
  CHECK(count_flops(model, {384, 768}) == 139'647'510'784 + 2 * 128 * 96 * 192);
}
