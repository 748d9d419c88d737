#include "graphdepth/train/recipe.hpp"
#include "parallel/ranks.hpp"

using namespace graphdepth;
using namespace graphdepth::testing;

TEST_CASE("two ranks give the gradient of one process with the doubled batch") {
  SUBCASE("with full masks") { check_gradient_of_one_process(both_ranks(), {1, 1, 1, 1}, 2); }
  SUBCASE("with very unequal masks, in passes") {
    check_gradient_of_one_process(both_ranks(), {0.003, 0.01, 1, 0.9}, 1);
  }
  SUBCASE("with one rank's masks empty") { check_gradient_of_one_process(both_ranks(), {0, 0, 1, 0.5}, 2); }
  SUBCASE("with no samples for one rank") { check_gradient_of_one_process(both_ranks(), {1, 0.5}, 2); }
}

TEST_CASE("ranks with live norms and a teacher keep the same weights, statistics and loss") {
  Communicator& ranks = both_ranks();
  AnyGraphDepth model({.encoder = Encoder::resnet18});
  model.train();
  const Distillation distillation(teacher_file, model);
  AdamW optimizer = Recipe{}.optimizer_for(model, 10, &distillation);
  TrainingStep step(model, optimizer, batch_input, {.ranks = &ranks, .distillation = &distillation});
  for (Index i = 0; i < 2; ++i) step.run(batch_of({2 * i + ranks.rank()}, {1}));
  double checksum = step.take_losses().back();
  for (const auto& state : {model.state(), distillation.state()}) {
    for (const Parameter& tensor : state) checksum += Tensor<float>(sum(tensor.full_precision())).item();
  }
  CHECK(ranks.total(ranks.is_root() ? checksum : -checksum) == 0);
}
