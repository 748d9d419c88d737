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
  const Distillation distillation(shipped_weights, model);
  AdamW optimizer = Recipe{}.optimizer_for(model, 10, &distillation);
  TrainingStep step(model, optimizer, batch_input, {.ranks = &ranks, .distillation = &distillation});
  for (Index i = 0; i < 2; ++i) step.run(batch_of({2 * i + ranks.rank()}, {1}));
  double checksum = step.take_losses().back();
  for (const auto& state : {model.state(), distillation.state()}) {
    for (const Parameter& tensor : state) checksum += Tensor<float>(sum(tensor.full_precision())).item();
  }
  CHECK(ranks.total(ranks.is_root() ? checksum : -checksum) == 0);
}

TEST_CASE("MPI's errors come back to the library, and the host's communicator stays as it was") {
  both_ranks();
  const auto returns_errors = [](MPI_Comm communicator) {
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Comm_get_errhandler(communicator, &handler);
    const bool returns = handler == MPI_ERRORS_RETURN;
    MPI_Errhandler_free(&handler);
    return returns;
  };
  const MpiCommunicator ranks;
  CHECK(returns_errors(ranks.handle()));
  CHECK_FALSE(returns_errors(MPI_COMM_WORLD));
}
