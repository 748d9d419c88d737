// Whole models on a GPU.
#include "cuda/gpu_under_test.hpp"
#include "graph/geometric.hpp"
#include "graphdepth/backend/cuda/handles.hpp"
#include "graphdepth/compile/compile.hpp"
#include "graphdepth/predictor.hpp"
#include "graphdepth/train/step.hpp"
#include "oracle/comparison.hpp"

namespace graphdepth::testing {
namespace {

AnyGraphDepth seeded_model(const char* graph, const Device& device, DType type) {
  AnyGraphDepth model({.encoder = Encoder::resnet18, .graph = graph_named(graph)},
                      {.device = device, .type = type, .random_weights = false});
  seed_weights(model);
  return model;
}

/// Noise, and a slope from 1 to 9 m that runs the other way in the second image.
Batch two_slopes(Index side, int seed) {
  const auto slope = [&](Index i) {
    const double along = double(i / side % side) / double(side);
    return 1 + 8 * (i < side * side ? along : 1 - along);
  };
  return {.samples = {0, 1},
          .image = Tensor<float>(seeded(text("image ", seed), {2, side, side, 3})).to_vector(),
          .target = Tensor<float>::generate({2, side, side, 1}, slope).to_vector(),
          .valid_pixels = 2 * side * side};
}

Image noise_picture(int seed) {
  return {30, 41, cast<std::uint8_t>(seeded(text("image ", seed), {30, 41, 3}, 0, 256)).to_vector()};
}

/// The largest difference, as a fraction of how much `expected` varies.
double fraction_off(const FloatImage& actual, const FloatImage& expected) {
  float largest = 0;
  for (std::size_t i = 0; i < expected.values.size(); ++i) {
    const float apart = std::abs(actual.values.at(i) - expected.values[i]);
    largest = apart <= largest ? largest : apart;
    if (is_nan(largest)) break;
  }
  const auto [low, high] = std::ranges::minmax(expected.values);
  return largest / (high - low);
}

constexpr Lens small_lens{.input = {40, 56}};

}  // namespace

TEST_CASE("GraphDepth predicts and trains on a GPU as the oracle does" * doctest::test_suite("slow")) {
  for (const char* graph : {"grid8", "knn"}) {
    const Oracle oracle = small_model_oracle(graph);
    for (const DType type : types_under_test()) oracle.check_beside_pytorch(gpu_under_test(), type);
  }
}

TEST_CASE("The graph layers match PyTorch Geometric on a GPU") {
  check_against_geometric({gpu_under_test(), DType::float32}, 1e-5);
  check_against_geometric({gpu_under_test(), DType::float16}, 1e-2);
}

TEST_CASE("A replayed dropout draws afresh, and draws what the CPU does") {
  const auto kept_of_three = [](const Device& device) {
    Module module({device});
    module.train();
    const Dropout dropout(module.scope(), 0.5);
    const auto total = Tensor<float>::zeros({64}, device);
    const auto draw = device.backend().replayable([&] { total.copy_from(2 * total + dropout(full_like(total, 1))); });
    for (int repeat = 0; repeat < 3; ++repeat) draw();
    return total.to_vector();
  };
  CHECK(kept_of_three(gpu_under_test()) == kept_of_three(cpu_device()));
}

TEST_CASE("A compiled function sees the weights that a replayed step has written") {
  const Module module({gpu_under_test()});
  const Linear layer(module.scope(), 4, 3);
  const auto x = Tensor<float>::ones({2, 4}, module.device());
  const auto forward = [&](const Tensor<float>& input) { return layer(input) + 2 * layer.bias; };
  const auto compiled = compile(forward);
  AdamW optimizer(module.parameters(), {.learning_rate = 0.1});
  const auto step = module.device().backend().replayable([&] {
    optimizer.backward(sum(layer(x)));
    optimizer.step();
  });
  for (int repeat = 0; repeat < 4; ++repeat) {
    step();
    CHECK(relative_l2_error(numbers(compiled(x)), numbers(forward(x))) < 1e-5);
  }
}

TEST_CASE("Replayed training steps give the bits of eager ones" * doctest::test_suite("slow")) {
  constexpr Index side = 40, steps = 3;
  for (const auto& [graph, type] : {std::pair{"knn", DType::float16}, {"grid8", DType::float32}}) {
    const auto train = [&, graph = graph, type = type](bool replayed) {
      AnyGraphDepth model = seeded_model(graph, gpu_under_test(), type);
      model.train();
      AdamW optimizer(model.parameters(), {.learning_rate = cosine(1e-3, steps, 1), .max_gradient_norm = 1});
      settle_loss_scale(optimizer);
      TrainingStep step(model, optimizer, {side, side});
      for (int i = 0; i < steps; ++i) {
        const Batch batch = two_slopes(side, i);
        if (replayed) {
          step.run(batch);
          continue;
        }
        const auto image = Tensor<float>::from({2, side, side, 3}, batch.image, model.device());
        const auto target = Tensor<float>::from({2, side, side, 1}, batch.target, model.device());
        optimizer.backward(graphdepth_loss(model(image), target));
        optimizer.step();
      }
      CHECK(optimizer.counts().applied == steps);
      return joined(model.state());
    };
    CHECK(bool(train(true) == train(false)));
  }
}

TEST_CASE("A predictor on a GPU agrees with the CPU's, and its replays with its first run" *
          doctest::test_suite("slow")) {
  const Image input_image = noise_picture(0);
  for (const char* graph : {"grid8", "knn"}) {
    const DepthMap expected =
        Predictor(seeded_model(graph, cpu_device(), DType::float32), small_lens).predict(input_image);
    for (const DType type : types_under_test()) {
      INFO(text(graph, " in ", type));
      const Predictor predictor(seeded_model(graph, gpu_under_test(), type), small_lens);
      const DepthMap first = predictor.predict(input_image);
      const double allowed = type == DType::float32 ? 1e-4 : type == DType::float16 ? 0.025 : 0.2;
      CHECK(fraction_off(first.depth, expected.depth) < allowed);
      CHECK(fraction_off(first.uncertainty, expected.uncertainty) < allowed);
      CHECK(predictor.predict(noise_picture(1)).depth.values != first.depth.values);
      CHECK(predictor.predict(input_image).depth.values == first.depth.values);
    }
  }
}

TEST_CASE("A batch on a GPU gives each image its own map, with DINOv2 too" * doctest::test_suite("slow")) {
  const Image first = noise_picture(0);
  const Image second = noise_picture(1);
  const auto predictor = [](const Device& device) {
    const AnyGraphDepth model({.encoder = Encoder::dinov2_small}, {.device = device, .random_weights = false});
    seed_weights(model);
    return Predictor(model, {.input = {20, 27}});
  };
  const Predictor on_cpu = predictor(cpu_device());
  const std::vector<DepthMap> maps = predictor(gpu_under_test()).predict_batch(std::array<ImageView, 2>{first, second});
  CHECK(fraction_off(maps.at(0).depth, on_cpu.predict(first).depth) < 1e-4);
  CHECK(fraction_off(maps.at(1).depth, on_cpu.predict(second).depth) < 1e-4);
}

TEST_CASE("A camera-aware model predicts and trains on a GPU as on the CPU" * doctest::test_suite("slow")) {
  constexpr Index side = 28;
  const auto results = [](const Device& device) {
    AnyGraphDepth model({.encoder = Encoder::dinov2_small, .min_depth = 0.1, .camera_aware = true},
                        {.device = device, .random_weights = false});
    seed_weights(model);
    const Predictor predictor(model, {LensRule::rays, {side, side}, 30});
    predictor.predict(noise_picture(0), {80});  // so that the next replays with another camera
    const DepthMap map = predictor.predict(noise_picture(0), {40});

    model.train();
    model.freeze("encoder");
    AdamW optimizer(model.parameters(), {.learning_rate = cosine(1e-4, 3, 1)});
    TrainingStep step(model, optimizer, {side, side});
    Batch batch = two_slopes(side, 0);
    batch.sky.assign(batch.target.size(), -1);
    batch.conditions.assign(2 * Batch::conditions_per_sample, 1);
    for (int i = 0; i < 3; ++i) step.run(batch);
    return std::pair{map.depth, FloatImage{1, 3, step.take_losses()}};
  };
  const auto [expected_depth, expected_losses] = results(cpu_device());
  const auto [depth, losses] = results(gpu_under_test());
  CHECK(fraction_off(depth, expected_depth) < 1e-3);
  CHECK(fraction_off(losses, expected_losses) < 1e-2);
}

TEST_CASE("A traced transformer block, with its fusions, agrees with the CPU's eager one") {
  const AnyTensor x = seeded("tokens", {2, 9, 64});
  const auto run_block = [&](const Device& device, DType type) {
    const Module module({.device = device, .type = type, .random_weights = false});
    const TransformerBlock block(module.scope(), 64, 1);
    seed_weights(module);
    const auto forward = [&](const AnyTensor& tokens) { return std::vector{block(tokens) - tokens}; };
    if (device.memory().is_host()) return numbers(forward(x)[0]);
    PackedWeightCache filters;
    Program program(forward, x.shape(), device, type, filters);
    program.input().copy_from(to_device(x, device));
    CHECK(program.calls() == 7 + 1);
    return numbers(program.run()[0]);
  };
  const std::vector<double> expected = run_block(cpu_device(), DType::float32);
  for (const DType type : types_under_test()) {
    const double allowed = type == DType::float32 ? 1e-5 : type == DType::float16 ? 1e-2 : 8e-2;
    CHECK(relative_l2_error(run_block(gpu_under_test(), type), expected) < allowed);
  }
}

TEST_CASE("A predictor reads and fills device buffers in the caller's stream") {
  using cuda::api;
  const Device gpu = gpu_under_test();
  const Predictor predictor(AnyGraphDepth({.encoder = Encoder::resnet18}, {gpu, DType::float16}), small_lens);
  const Image input_image = noise_picture(0);
  const std::vector<float> expected = predictor.predict(input_image).depth.values;

  const auto from_camera = Tensor<std::uint8_t>::from({std::ssize(input_image.pixels)}, input_image.pixels, gpu).view();
  const View pixels = Tensor<std::uint8_t>::zeros(from_camera.shape(), gpu).view();
  const View depth = Tensor<float>::zeros({std::ssize(expected)}, gpu).view();
  gpu.backend().synchronize();

  const cuda::CurrentGpu current(ordinal_under_test());
  const cuda::Stream stream = cuda::make_stream();
  std::vector<float> actual(expected.size());
  api.cudaMemcpyAsync(pixels.data(), from_camera.data(), pixels.bytes(), cudaMemcpyDeviceToDevice, stream.get());
  run_in_stream(gpu, stream.get(), [&] {
    predictor.predict_into({pixels.data<std::uint8_t>(), input_image.height, input_image.width}, depth.data<float>(),
                           nullptr);
  });
  api.cudaMemcpyAsync(actual.data(), depth.data(), depth.bytes(), cudaMemcpyDeviceToHost, stream.get());
  api.cudaStreamSynchronize(stream.get());
  CHECK(actual == expected);
}

// Minutes on the hosted back end, so only scripts/gpu-check.sh asks for it.
TEST_CASE("GraphDepth overfits a small batch in each precision" * doctest::test_suite("overfit") * doctest::skip()) {
  constexpr Index side = 64, steps = 60;
  const Batch batch = two_slopes(side, 0);
  for (const DType type : types_under_test()) {
    AnyGraphDepth model({.encoder = Encoder::resnet18}, {gpu_under_test(), type});
    model.train();
    AdamW optimizer(model.parameters(), {.learning_rate = cosine(1e-3, steps, 5), .max_gradient_norm = 1});
    TrainingStep step(model, optimizer, {side, side});
    for (int i = 0; i < steps; ++i) {
      step.run(batch);
      step.take_losses();
    }
    const auto image = Tensor<float>::from({2, side, side, 3}, batch.image, model.device());
    const auto target = Tensor<float>::from({2, side, side, 1}, batch.target, model.device());
    const double metres_off = numbers(mean(abs(model(image).depth - target)))[0];
    MESSAGE(text(type, ": off by ", metres_off, " m, where the best constant is off by 2 m"));
    CHECK(metres_off < 0.4);
  }
}

}  // namespace graphdepth::testing
