// The hosted GPU as a device under test, and what only it can see: plans, launches, waits and allocations.
#include "cuda/gpu_under_test.hpp"
#include "cuda/hosted/hosted.hpp"
#include "graphdepth/predictor.hpp"
#include "graphdepth/train/recipe.hpp"
#include "train/batches.hpp"

namespace graphdepth::testing {

int ordinal_under_test() { return hosted::ordinal; }

// With no cache each temporary starts as NaN and ends where a sanitizer can see it.
std::vector<TestDevice> devices_under_test() {
  const std::vector<DType> types = {DType::float32, DType::float16, DType::bfloat16};
  return {{cuda_device({.ordinal = hosted::ordinal, .cache_memory = false}), types,
           [] { hosted::set_order(hosted::Order::forward); }, "forward"},
          {gpu_under_test(), types, [] { hosted::set_order(hosted::Order::reverse); }, "in reverse"}};
}

namespace {

/// For a dry run, in which no value matters.
AnyGraphDepth blank_model(Encoder encoder, const GraphKind& graph, DType type) {
  return AnyGraphDepth({encoder, graph}, {.device = gpu_under_test(), .type = type, .random_weights = false});
}

hosted::Counts counts_of(const std::function<void()>& work) {
  gpu_under_test().backend().synchronize();
  hosted::take_counts();
  work();
  return hosted::take_counts();
}

hosted::Counts counts_of_third(const std::function<void()>& work) {
  work();
  work();
  return counts_of(work);
}

/// The most that the GPU has held since `release_cuda_memory`.
double peak_gigabytes() { return double(cuda_memory_usage(gpu_under_test()).peak_reserved) / 1e9; }

}  // namespace

TEST_CASE("A convolution is still right where cuDNN can fuse nothing into it") {
  const hosted::NoFusedEngines unfused;
  const auto filled = [](const Shape& shape, float value) {
    return Tensor<float>::full(shape, value, gpu_under_test()).view();
  };
  const View y = filled({1, 3, 11, 8}, 5);
  const auto bias = Tensor<float>::from({8}, {0, -1, -2, -3, -24, -25, -26, 1}, gpu_under_test());
  const op::Convolve call{filled({1, 3, 11, 10}, 1), filled({8, 1, 1, 10}, 2), bias.view(), y, y, {}, true};
  CHECK(counts_of([&] { run_on(y.device(), call); }).eager_launches > 2);
  std::vector<float> expected;
  for (int pixel = 0; pixel < 33; ++pixel) expected.insert(expected.end(), {25, 24, 23, 22, 1, 0, 0, 26});
  CHECK(Tensor<float>(y).to_vector() == expected);
}

TEST_CASE("cuDNN plans every convolution of every recipe for an H100" * doctest::test_suite("plans")) {
  struct Setting {
    Encoder encoder;
    Index batch, height, width;
  };
  // ResNet-50 has the convolutions of ResNet-101, and ResNet-34 those of ResNet-18.
  const Setting recipes[] = {{Encoder::resnet101, 8, 512, 512},
                             {Encoder::resnet101, 4, 384, 768},
                             {Encoder::resnet101, 8, 240, 320},
                             {Encoder::resnet18, 8, 240, 320}};
  const hosted::DryRun dry;
  Index plans = 0;
  for (const auto& [encoder, batch, height, width] : recipes) {
    for (const DType type : types_under_test()) {
      const std::string recipe = text(encoder, " on ", batch, "x", height, "x", width, " in ", type);
      INFO(recipe);
      AnyGraphDepth model = blank_model(encoder, Grid{}, type);
      const Image picture{height, width, std::vector<std::uint8_t>(height * width * 3)};
      const auto image = Tensor<float>::empty({batch, height, width, 3}, model.device());
      const hosted::Counts counts = counts_of([&, input = Size{height, width}] {
        Predictor(model, {.input = input}).predict(picture);
        model.train();
        graphdepth_loss(model(image), slice(image, 3, 0, 1)).backward();
      });
      CHECK(counts.convolution_plans > 0);
      CHECK((type == DType::float32 ? counts.on_tensor_cores : counts.off_tensor_cores) == 0);
      plans += counts.convolution_plans;
    }
  }
  MESSAGE(text(plans, " plans"));
}

TEST_CASE("ResNet-101 predicts in one short graph" * doctest::test_suite("plans")) {
  const hosted::DryRun dry;
  const Device gpu = gpu_under_test();
  release_cuda_memory(gpu);
  const View pixels = View::allocate(gpu, DType::uint8, {384, 768, 3});
  const View maps = View::allocate(gpu, DType::float32, {2, 384, 768});
  const auto counts_in = [&](const GraphKind& graph, DType type) {
    const Predictor predictor(blank_model(Encoder::resnet101, graph, type), {.input = {384, 768}});
    release_cuda_memory(gpu);  // What the model that it was copied from held.
    const hosted::Counts counts = counts_of_third([&] {
      predictor.predict_into({pixels.data<std::uint8_t>(), 384, 768}, maps.data<float>(),
                             maps.sliced(0, 1, 2).data<float>());
    });
    const double gigabytes = peak_gigabytes();
    MESSAGE(text(to_string(graph), " in ", type, ": ", counts.launches_in_graphs, " launches in the graph and ",
                 counts.eager_launches, " around it, in ", gigabytes, " GB"));
    if (std::holds_alternative<Grid>(graph) && type != DType::float32) CHECK(gigabytes <= 0.5);
    CHECK(counts.graphs == 1);
    CHECK(counts.allocations + counts.host_waits + counts.downloads == 0);
    return counts;
  };
  for (const DType type : types_under_test()) CHECK(counts_in(Grid{}, type).launches_in_graphs <= 140);
  // Each of the three searches adds the lengths, a product and the selection.
  CHECK(counts_in(Knn{}, DType::float16).launches_in_graphs <= 140 + 3 * 3);
}

TEST_CASE("A steady training step is one graph, and neither allocates nor waits" * doctest::test_suite("plans")) {
  const hosted::DryRun dry;
  constexpr Index samples = 8, side = 512, pixels = samples * side * side;
  const Batch batch{std::vector<Index>(samples), std::vector<float>(3 * pixels), std::vector<float>(pixels), pixels};
  for (const GraphKind& graph : {GraphKind{Grid{}}, GraphKind{Knn{}}}) {
    release_cuda_memory(gpu_under_test());
    AnyGraphDepth model = blank_model(Encoder::resnet101, graph, DType::float16);
    model.train();
    AdamW optimizer(model.parameters(), {.max_gradient_norm = 1});
    TrainingStep step(model, optimizer, {side, side});
    const hosted::Counts counts = counts_of_third([&] { step.run(batch); });
    MESSAGE(text(to_string(graph), ": ", counts.launches_in_graphs, " launches in the graph, and ", peak_gigabytes(),
                 " GB reserved"));
    CHECK(counts.graphs == 1);
    CHECK(counts.allocations == 0);
    CHECK(counts.host_waits == 0);
    CHECK(counts.downloads == 0);
  }
}

TEST_CASE("A step is one graph with DINOv2 too, as the encoder or as a teacher" * doctest::test_suite("plans")) {
  const hosted::DryRun dry;
  const Batch batch = batch_of({1, 2}, {1, 1});
  for (const Encoder encoder : {Encoder::dinov2_small, Encoder::resnet18}) {
    AnyGraphDepth model = blank_model(encoder, Grid{}, DType::bfloat16);
    model.train();
    const Distillation distillation(teacher_file, model);
    const Distillation* const taught = encoder == Encoder::resnet18 ? &distillation : nullptr;
    AdamW optimizer = Recipe{.model = model.config()}.optimizer_for(model, 10, taught);
    TrainingStep step(model, optimizer, batch_input, {.loss = LossKind::log, .distillation = taught});
    const hosted::Counts counts = counts_of_third([&] { step.run(batch); });
    CHECK(counts.graphs == 1);
    CHECK(counts.allocations + counts.host_waits + counts.downloads == 0);
  }
}

}  // namespace graphdepth::testing
