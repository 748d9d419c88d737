// The hosted GPU as a device under test, and what only it can see: plans, launches, waits and allocations.
#include "cuda/gpu_under_test.hpp"
#include "cuda/hosted/machine.hpp"
#include "graphdepth/backend/cuda/handles.hpp"
#include "graphdepth/compile/program.hpp"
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
AnyGraphDepth blank_model(Encoder encoder, const GraphKind& graph, DType type, const Device& gpu = gpu_under_test()) {
  return AnyGraphDepth({encoder, graph}, {.device = gpu, .type = type, .random_weights = false});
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

/// Two ranks with equal batches, whose all-reduce is a doubling on a side stream, ordered as NCCL's is.
class MirroredRanks : public Communicator {
 public:
  int rank() const override { return 0; }
  int size() const override { return 2; }
  bool is_capturable() const override { return true; }
  void sum(std::span<double> values) override { twice(values); }
  void all_reduce_async(const View& values) override {
    stream_wait_device(stream_.get(), gpu_under_test());
    hosted::enqueue(stream_.get(), {}, [all = std::span(values.data<float>(), values.size())] { twice(all); });
  }
  void wait() override { device_wait_stream(gpu_under_test(), stream_.get()); }

 private:
  static void twice(auto values) {
    for (auto& value : values) value *= 2;
  }
  cuda::CurrentGpu current_{hosted::ordinal};
  cuda::Stream stream_ = cuda::make_stream();
};

}  // namespace

TEST_CASE("A graph holds the all-reduce of the gradients, on a stream of its own") {
  MirroredRanks ranks;
  const Module module({gpu_under_test()});
  const AnyTensor first = module.scope().constant("first", {3}, 2);
  const AnyTensor second = module.scope().constant("second", {3}, 5);
  const auto total = Tensor<float>::zeros({3}, module.device());
  GradientExchange exchange(module, ranks, 1);
  const auto step = module.device().backend().replayable([&] {
    const AnyTensor loss = sum(first * second);
    exchange.watch(loss);
    loss.backward();
    exchange.finish(loss.detach());
    total.copy_from(total + first.gradient() + 100 * second.gradient());
    first.clear_gradient();
    second.clear_gradient();
  });
  CHECK(counts_of_third(step).graphs == 1);
  CHECK(total.to_vector() == std::vector<float>(3, 3 * 2 * 205));
}

TEST_CASE("A step with several ranks and an EMA is still one graph" * doctest::test_suite("plans")) {
  const hosted::DryRun dry;
  MirroredRanks ranks;
  AnyGraphDepth model = blank_model(Encoder::resnet18, Grid{}, DType::float16);
  model.train();
  AdamW optimizer(model.parameters());
  optimizer.keep_ema(blank_model(Encoder::resnet18, Grid{}, DType::float16), model, 0.99);
  TrainingStep step(model, optimizer, batch_input, {.ranks = &ranks});
  const hosted::Counts counts = counts_of_third([&] { step.run(batch_of({1, 2}, {1, 1})); });
  CHECK(counts.graphs == 1);
  CHECK(counts.eager_launches < 10);
  CHECK(counts.allocations + counts.host_waits + counts.downloads == 0);
}

TEST_CASE("A convolution is still right where cuDNN can fuse nothing into it") {
  const hosted::NoFusedEngines unfused;
  const auto filled = [](const Shape& shape, float value) {
    return Tensor<float>::full(shape, value, gpu_under_test()).view();
  };
  const View y = filled({1, 3, 11, 8}, 5);
  const auto bias = Tensor<float>::from({8}, {0, -1, -2, -3, -24, -25, -26, 1}, gpu_under_test());
  const op::Conv2d call{filled({1, 4, 11, 10}, 1), filled({8, 2, 1, 10}, 1), bias.view(), y, y, {{2}, {}}, true};
  CHECK(counts_of([&] { run_on(y.device(), call); }).eager_launches > 2);
  std::vector<float> expected;
  for (int pixel = 0; pixel < 33; ++pixel) expected.insert(expected.end(), {25, 24, 23, 22, 1, 0, 0, 26});
  CHECK(Tensor<float>(y).to_vector() == expected);
}

TEST_CASE("A cuDNN plan that fails gives way to the next, and the last one's failure is reported") {
  const auto x = Tensor<float>::ones({1, 5, 7, 8}, gpu_under_test());
  const auto weight = Tensor<float>::ones({16, 3, 3, 8}, gpu_under_test());
  hosted::fail_cudnn_executions(1000);
  check_refused([&] { conv2d(x, weight); }, {"cudnnBackendExecute failed"});
  hosted::fail_cudnn_executions(1);
  CHECK(conv2d(x, weight).to_vector() == std::vector<float>(3 * 5 * 16, 72));
}

TEST_CASE("A GPU is available only if our kernels run on it, and says whether it has bfloat16") {
  CHECK_FALSE(cuda_available(hosted::gtx_1080));
  check_refused([] { cuda_device({.ordinal = hosted::gtx_1080}); }, {"kernels do not run", "sm_61"});
  CHECK(cuda_available(hosted::t4));
  CHECK_FALSE(cuda_has_bfloat16(cuda_device({.ordinal = hosted::t4})));
  CHECK(cuda_has_bfloat16(gpu_under_test()));
}

TEST_CASE("Using one GPU makes no context on GPU 0, and leaves the thread's context as it was") {
  CHECK(Tensor<float>::ones({2}, gpu_under_test()).at({1}) == 1);
  CHECK_FALSE(hosted::has_context(0));
  CHECK(hosted::current_gpu() == -1);
  const cuda::CurrentGpu hosts_own(hosted::t4);
  CHECK(Tensor<float>::ones({2}, gpu_under_test()).at({1}) == 1);
  CHECK(hosted::current_gpu() == hosted::t4);
}

TEST_CASE("A call whose capture the host invalidates runs eagerly, and the next one captures") {
  const Device gpu = gpu_under_test();
  const auto weight = Tensor<float>::full({}, 1, gpu).with_gradient();
  const auto total = Tensor<float>::zeros({}, gpu);
  int calls = 0;
  const std::function<void()> add_two = gpu.backend().replayable([&] {
    (2 * weight).backward();
    if (++calls == 2) hosted::invalidate_captures();
    total.copy_from(total + weight.gradient());
    weight.clear_gradient();
  });
  add_two();
  CHECK(counts_of(add_two).graphs == 0);
  CHECK(counts_of(add_two).graphs == 1);
  CHECK(total.item() == 6);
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
      const Image input_image{height, width, std::vector<std::uint8_t>(height * width * 3)};
      const auto image = Tensor<float>::empty({batch, height, width, 3}, model.device());
      const hosted::Counts counts = counts_of([&, input = Size{height, width}] {
        Predictor(model, {.input = input}).predict(input_image);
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

TEST_CASE("Both encoders predict and train in float16 on the GPUs that people own" * doctest::test_suite("plans")) {
  const hosted::DryRun dry;
  for (const int profile : {hosted::rtx_3060, hosted::orin, hosted::rtx_4090, hosted::t4}) {
    for (const Encoder encoder : {Encoder::dinov2_small, Encoder::resnet50}) {
      INFO(text(encoder, " on ", hosted::profiles.at(profile).name));
      AnyGraphDepth model = blank_model(encoder, Grid{}, DType::float16, cuda_device({.ordinal = profile}));
      const Image input_image{336, 448, std::vector<std::uint8_t>(336 * 448 * 3)};
      const auto image = Tensor<float>::empty({2, 336, 448, 3}, model.device());
      const hosted::Counts counts = counts_of([&] {
        Predictor(model, {.input = {336, 448}}).predict(input_image);
        model.train();
        graphdepth_loss(model(image), slice(image, 3, 0, 1)).backward();
      });
      CHECK(counts.on_tensor_cores > 0);
      CHECK(counts.off_tensor_cores == 0);
    }
  }
}

TEST_CASE("A transformer block is eight launches, and keeps no scores in memory" * doctest::test_suite("plans")) {
  const hosted::DryRun dry;
  const Device gpu = gpu_under_test();
  const Module module({.device = gpu, .type = DType::float16, .random_weights = false});
  const TransformerBlock block(module.scope(), 384, 6);
  PackedWeightCache filters;
  Program program([&](const AnyTensor& x) { return std::vector{block(x)}; }, {8, 769, 384}, gpu, DType::float16,
                  filters);
  release_cuda_memory(gpu);
  const Index before = cuda_memory_usage(gpu).reserved;
  CHECK(counts_of_third([&] { program.run(); }).launches_in_graphs == 8);
  CHECK(cuda_memory_usage(gpu).peak_reserved - before + program.arena_bytes() < 8 * 6 * 769 * 769 * 2);
}

TEST_CASE("A loaded predictor is warm, and keeps a graph for each of several sizes" * doctest::test_suite("plans")) {
  const hosted::DryRun dry;
  const Predictor predictor = Predictor::load(shipped_weights, {gpu_under_test(), DType::float16});
  const auto predict = [&](Index width) {
    return counts_of([&] { predictor.predict(Image{336, width, std::vector<std::uint8_t>(336 * width * 3)}); });
  };
  const hosted::Counts first = predict(448);
  MESSAGE(text("DINOv2: ", first.launches_in_graphs, " launches in the graph"));
  CHECK(first.graphs == 1);
  CHECK(first.downloads == 1);
  CHECK(predict(448).host_waits == 1);
  const Index widths[] = {448, 252, 336, 598};
  for (const Index width : widths) predict(width);
  for (const Index width : widths) CHECK(predict(width).graphs == 1);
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

    // An epoch's short last batch shares that graph's pool.
    const double before = peak_gigabytes();
    constexpr Index fewer = 6 * side * side;
    const Batch last{std::vector<Index>(6), std::vector<float>(3 * fewer), std::vector<float>(fewer), fewer};
    CHECK(counts_of_third([&] { step.run(last); }).graphs == 1);
    CHECK(peak_gigabytes() < 1.1 * before);
  }
}

TEST_CASE("A step is one graph with DINOv2 too, as the encoder or as a teacher" * doctest::test_suite("plans")) {
  const hosted::DryRun dry;
  const Batch batch = batch_of({1, 2}, {1, 1});
  for (const Encoder encoder : {Encoder::dinov2_small, Encoder::resnet18}) {
    AnyGraphDepth model = blank_model(encoder, Grid{}, DType::bfloat16);
    model.train();
    const Distillation distillation(shipped_weights, model);
    const Distillation* const taught = encoder == Encoder::resnet18 ? &distillation : nullptr;
    AdamW optimizer = Recipe{.model = model.config()}.optimizer_for(model, 10, taught);
    TrainingStep step(model, optimizer, batch_input, {.loss = LossKind::log, .distillation = taught});
    const hosted::Counts counts = counts_of_third([&] { step.run(batch); });
    CHECK(counts.graphs == 1);
    CHECK(counts.allocations + counts.host_waits + counts.downloads == 0);
  }
}

}  // namespace graphdepth::testing
