#include <limits>

#include "io/scratch.hpp"
#include "train/batches.hpp"
#include "train/widening_device.hpp"

using namespace graphdepth;
using namespace graphdepth::testing;

namespace {

bool all_finite(const GradientList& gradients) {
  return std::all_of(gradients.begin(), gradients.end(),
                     [](const AnyTensor& gradient) { return is_finite(sum(cast<float>(gradient)).item()); });
}

/// Plays two ranks that have the same samples.
struct TwinRanks : Communicator {
  std::vector<View> started;
  std::vector<Index> polls_at_start;
  Index polls = 0;

  int rank() const override { return 0; }
  int size() const override { return 2; }
  void sum(std::span<double> values) override {
    for (double& value : values) value *= 2;
  }
  void all_reduce_async(const View& values) override {
    started.push_back(values);
    polls_at_start.push_back(polls);
  }
  void poll() override { ++polls; }
  void wait() override {
    for (const View& values : std::exchange(started, {})) AnyTensor(values).copy_from(AnyTensor(values) * 2);
  }
};

}  // namespace

TEST_CASE("accumulation gives the gradient of the one large batch, however unequal the masks" *
          doctest::test_suite("slow")) {
  const AnyGraphDepth model = model_with_frozen_norms();
  const Batch batch = batch_of({1, 2, 3}, {0.003, 0, 1});
  const auto image = Tensor<float>::from({3, batch_input.height, batch_input.width, 3}, batch.image);
  graphdepth_loss(model(image), Tensor<float>::from(image.shape().with(3, 1), batch.target)).backward();
  GradientList whole;
  for (const Parameter& weight : model.parameters()) {
    whole.push_back(weight.value.gradient());
    weight.value.clear_gradient();
  }
  for (const Index micro_batch_size : {1, 2})
    CHECK(worst_distance(gradients_of(model, batch, {micro_batch_size}), whole) < 1e-9);
}

TEST_CASE("buckets leave while the backward pass runs, and hold every pass's gradient") {
  const AnyGraphDepth model = model_with_frozen_norms(DType::float32);
  const Batch batch = batch_of({1, 2}, {0.1, 1});
  TwinRanks twins;
  CHECK(worst_distance(gradients_of(model, batch, {1, &twins}), gradients_of(model, batch, {1})) < 1e-6);

  TwinRanks watched;
  GradientExchange exchange(model, watched);
  const AnyTensor loss =
      mean(model(Tensor<float>::from({2, batch_input.height, batch_input.width, 3}, batch.image)).depth);
  exchange.watch(loss);
  loss.backward();
  REQUIRE(watched.started.size() >= 3);
  CHECK(watched.polls_at_start[0] < watched.polls / 2);
}

TEST_CASE("empty masks and labels that are not finite leave the loss and the gradients finite") {
  const AnyGraphDepth model = model_with_frozen_norms(DType::float32);
  Batch batch = batch_of({1, 2}, {0, 0.5});
  const GradientList clean = gradients_of(model, batch);
  batch.target[5] = std::numeric_limits<float>::quiet_NaN();
  batch.target[6] = std::numeric_limits<float>::infinity();
  CHECK(all_finite(clean));
  CHECK(worst_distance(gradients_of(model, batch), clean) == 0);

  Adam optimizer({model.parameters().back()});
  TrainingStep step(model, optimizer, batch_input);
  CHECK_FALSE(step.run(batch_of({1, 2}, {0, 0})));
  CHECK(step.run(batch));
  const std::vector<float> losses = step.take_losses();
  CHECK((losses.size() == 1 && is_finite(losses[0])));
}

TEST_CASE("batch norm over a single value is refused, and its statistics stay") {
  Module module;
  const BatchNorm norm(module.scope(), 2);
  module.train();
  check_refused([&] { norm(Tensor<float>::full({1, 1, 1, 2}, 5)); }, {"more than one value", "larger batch"});
  CHECK(Tensor<float>(norm.running_mean).to_vector() == std::vector<float>{0, 0});
  CHECK(Tensor<float>(norm.running_variance).to_vector() == std::vector<float>{1, 1});
}

TEST_CASE("500 m depths and a white frame stay finite in half precision, and close to float32" *
          doctest::test_suite("slow")) {
  Batch batch = batch_of({1, 2}, {1, 1}, 500);
  std::fill_n(batch.image.begin(), batch.image.size() / 2, 2.64F);
  const auto image = Tensor<float>::from({2, batch_input.height, batch_input.width, 3}, batch.image, widening_device());
  const auto target = Tensor<float>::from(image.shape().with(3, 1), batch.target, widening_device());
  Tensor<float> exact;
  float exact_loss = 0;
  for (const auto& [type, metres] : {std::pair{DType::float32, 0.0}, {DType::float16, 0.1}, {DType::bfloat16, 0.8}}) {
    AnyGraphDepth model({.encoder = Encoder::resnet18, .max_depth = 1000}, {widening_device(), type});
    model.train();
    const auto prediction = model(image);
    const float loss = Tensor<float>(graphdepth_loss(prediction, target)).item();
    if (type == DType::float32) {
      exact = Tensor<float>(prediction.depth);
      exact_loss = loss;
      continue;
    }
    CHECK(mean(abs(exact - prediction.depth)).item() < metres);
    CHECK(loss == doctest::Approx(exact_loss).epsilon(0.005));
    graphdepth_loss(prediction, target).backward();
    GradientList gradients;
    for (const Parameter& weight : model.parameters()) gradients.push_back(weight.value.gradient());
    CHECK(all_finite(gradients));
  }
}

TEST_CASE("an EMA starts as a copy, and follows weights and buffers with a rising decay") {
  const Module module;
  const Module ema;
  const Tensor<float> weight(module.scope().constant("w", {}, 4));
  const AnyTensor buffer = module.scope().statistic("b", {}, 1);
  const Tensor<float> mean_weight(ema.scope().constant("w", {}, 99));
  const Tensor<float> mean_buffer(ema.scope().statistic("b", {}, 99));
  Adam optimizer(module.parameters(), {.learning_rate = 1});  // A constant gradient moves the weight by 1.
  optimizer.keep_ema(ema, module, 0.2);
  CHECK(mean_weight.item() == 4);
  const double expected[] = {3, 2 + 1 * 2.0 / 11, 1 + (1 + 2.0 / 11) * 0.2};
  for (const double mean : expected) {
    optimizer.backward(weight * 1);
    buffer.fill(10 * (weight.item() - 1));
    optimizer.step();
    CHECK(mean_weight.item() == doctest::Approx(mean));
    CHECK(mean_buffer.item() == doctest::Approx(10 * mean));
  }
}
