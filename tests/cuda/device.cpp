// Memory, precision, replay and errors of a GPU.
#include <future>
#include <numeric>

#include "cuda/gpu_under_test.hpp"
#include "graphdepth/backend/cuda/gpu.hpp"
#include "graphdepth/gnn.hpp"
#include "graphdepth/optim/adam.hpp"
#include "graphdepth/tensor/elementwise.hpp"
#include "graphdepth/tensor/matmul.hpp"
#include "graphdepth/tensor/reductions.hpp"

namespace graphdepth::testing {

TEST_CASE("Running out of GPU memory says how much was asked for, and the GPU carries on") {
  for (const TestDevice& tested : devices_under_test()) {
    const auto ask_too_much = [&] { tested.device.memory().allocate(Index{1} << 40); };
    CHECK_THROWS_AS(ask_too_much(), OutOfMemory);
    check_refused(ask_too_much, {"asked for 1099511627776 bytes"});
    CHECK(sum(Tensor<float>::ones({5}, tested.device)).item() == 5);
  }
}

TEST_CASE("A GPU refuses float64, tensors of 2^31 elements and an ordinal that is not there") {
  const Device gpu = gpu_under_test();
  check_refused([&] { exp(Tensor<double>::from({1}, {1.0}, gpu)); }, {"does not compute in float64"});
  const View one = Tensor<float>::ones({1}, gpu).view();
  const View huge = one.broadcast({Index{1} << 31});
  check_refused([&] { run_on(gpu, op::Copy{huge, huge}); }, {"fewer than 2^31 elements"});
  check_refused([] { cuda_device({.ordinal = 999}); }, {"there is no GPU 999"});
  check_refused([] { cuda_memory_usage(cpu_device()); }, {"a CUDA device is needed"});
}

TEST_CASE("A GPU reuses its cached memory, and gives it back on request") {
  const Device gpu = gpu_under_test();
  constexpr Index bytes = Index{80} << 20;
  release_cuda_memory(gpu);
  const Index before = cuda_memory_usage(gpu).reserved;
  for (int repeat = 0; repeat < 3; ++repeat) gpu.memory().allocate(bytes);
  CHECK(cuda_memory_usage(gpu).peak_reserved == before + bytes);
  release_cuda_memory(gpu);
  CHECK(cuda_memory_usage(gpu).reserved == before);
}

TEST_CASE("Transfers longer than the pinned rings arrive whole, though the source changes at once") {
  const Device gpu = gpu_under_test();
  std::vector<std::int64_t> values(cuda::Uploader::ring_bytes / 8 + 700'001);
  std::iota(values.begin(), values.end(), 0);
  const auto uploaded = Tensor<std::int64_t>::from({std::ssize(values)}, values, gpu);
  const std::vector<std::int64_t> expected = values;
  std::ranges::fill(values, -1);
  CHECK(bool(uploaded.to_vector() == expected));
}

TEST_CASE("float32 keeps all its digits unless TF32 is asked for") {
  const auto digits_kept = [](const Device& gpu) {
    constexpr float fine = 1 + 0x1p-13F, halfway = 1 + 0x1p-14F;  // Both are 1 in TF32.
    const auto x = Tensor<float>::full({2, 16, 16, 64}, fine, gpu);
    const auto weight = Tensor<float>::ones({64, 3, 3, 64}, gpu);
    return std::pair{conv2d(x, weight).at({1, 5, 5, 9}) > 576 * halfway,
                     matmul(x, Tensor<float>::ones({64, 64}, gpu)).at({1, 5, 5, 9}) > 64 * halfway};
  };
  CHECK(digits_kept(gpu_under_test()) == std::pair{true, true});
  if (types_under_test().back() != DType::bfloat16) return;  // GPUs before Ampere have neither.
  CHECK(digits_kept(cuda_device({.ordinal = ordinal_under_test(), .tf32 = true})) != std::pair{true, true});
}

TEST_CASE("Every tile of the implicit GEMM, split or not, gives the CPU's sums and epilogues") {
  const Device device = gpu_under_test();
  auto& gpu = dynamic_cast<cuda::Gpu&>(device.memory());
  if (!gpu.properties().has_mma) return;
  Random random(1);
  // Small integers, whose sums are exact in either type.
  const auto integers = [&](const Shape& shape) {
    return cast<double>(Tensor<std::int32_t>::uniform(shape, random, -1, 2));
  };
  for (int tile = 0; tile < std::ssize(cuda::gemm_tiles); ++tile) {
    for (const int splits : {1, 3}) {
      const DType type = random.below(2) == 0 ? DType::float16 : DType::bfloat16;
      const WindowAxis axis{3, 1 + random.below(2), random.below(3), 1 + random.below(2)};
      const auto x = integers({2, 9, 13, 40});
      const auto weight = integers({136, 3, 3, 40});
      const auto bias = integers({136});
      const auto sums = conv2d(x, weight, bias, {axis.stride, axis.padding, axis.dilation});
      const auto residual = integers(sums.shape());
      const bool is_gelu = (tile + splits / 2) % 2 == 0;
      const auto expected = is_gelu ? gelu(sums + residual) : relu(sums + residual);

      const auto on_gpu = [&](const AnyTensor& values) {
        return cast(to_device(cast<float>(values), device), type).view();
      };
      const View y = on_gpu(residual);
      const op::Conv2d call{on_gpu(x), on_gpu(weight), on_gpu(bias), y, y, {axis, axis}, !is_gelu, {}, is_gelu};
      const cuda::Gpu::Lock lock(gpu);
      cuda::convolve_by_implicit_gemm(gpu, call, {tile, splits});
      const auto actual = cast<double>(to_device(cast<float>(AnyTensor(y)), cpu_device()));
      CHECK_MESSAGE(max(abs(actual - expected)).item() < 0.01, text("tile ", tile, " in ", splits, " splits"));
    }
  }
}

TEST_CASE("Tuning leaves in-place results right, and a stored choice is not timed again") {
  const Scratch scratch;
  const auto run_layers = [](const std::filesystem::path& file) {
    const Device gpu = cuda_device({.ordinal = ordinal_under_test(), .tuning_file = file});
    for (const Index size : {1, 3}) {
      const auto ones = [&](const Shape& shape) { return AnyTensor::full(shape, 1, gpu, DType::float16).view(); };
      const View y = ones({1, 5 - size, 7 - size, 16});
      const View weight = ones({16, size, size, 8});
      run_on(gpu,
             op::Conv2d{
                 ones({1, 4, 6, 8}), weight, ones({16}), y, y, {{size}, {size}}, true, gpu.backend().prepare(weight)});
      CHECK(cast<float>(AnyTensor(y)).to_vector() == std::vector<float>(y.size(), float(8 * size * size + 2)));
    }
    return std::filesystem::file_size(file);
  };
  const std::uintmax_t bytes = run_layers(scratch / "first");
  CHECK(bytes > 0);
  std::filesystem::copy_file(scratch / "first", scratch / "second");
  CHECK(run_layers(scratch / "second") == bytes);
  check_refused([&] { run_layers(scratch.write("notes", "my own file\n")); }, {"is not a tuning file"});
}

TEST_CASE("A mean over a hub's two million edges does not drift") {
  constexpr Index edges = 2'000'000;
  const Device gpu = gpu_under_test();
  const Graph hub = Graph::from_edges(2, std::vector<Edge>(edges, {0, 1}), gpu);
  const auto x = Tensor<float>::full({2, 1}, 0.1F, gpu);
  CHECK(aggregate(x, hub, Aggregation::mean).at({1, 0}) == doctest::Approx(0.1).epsilon(2e-6));
  CHECK(neighbour_mean(x, hub).at({1, 0}) == doctest::Approx(0.1).epsilon(2e-6));
}

TEST_CASE("A NaN that a fused ReLU may hide from the loss still stops the step") {
  for (const DType type : types_under_test()) {
    const Module module({gpu_under_test(), type});
    const Conv2d layer(module.scope(), 8, 8, {.size = 3});
    AdamW optimizer(module.parameters());
    const AnyTensor x = AnyTensor::full({1, 6, 6, 8}, NAN, module.device(), type);
    optimizer.backward(mean(cast<float>(layer(x, Activation::relu))));
    optimizer.step();
    CHECK(optimizer.counts().skipped == 1);
  }
}

TEST_CASE("A replayable function may not wait, and one that throws while it is captured can be called again") {
  const Device gpu = gpu_under_test();
  const auto total = Tensor<float>::zeros({}, gpu);
  check_refused(gpu.backend().replayable([&] { total.item(); }), {"cannot download inside"});
  check_refused(gpu.backend().replayable([&] { Tensor<float>::from({}, {1}, gpu); }), {"cannot upload"});

  int calls = 0;
  const std::function<void()> add_one = gpu.backend().replayable([&] {
    total.copy_from(total + 1);
    require(++calls != 2, "not now");
  });
  add_one();
  CHECK(error_of(add_one) == "not now");
  for (int repeat = 0; repeat < 3; ++repeat) add_one();
  CHECK(calls == 3);
  CHECK(total.item() == 4);
}

TEST_CASE("A capture may need more memory than the first run, and may drop the last use of a tensor") {
  const Device gpu = devices_under_test().front().device;
  const auto total = Tensor<float>::zeros({}, gpu);
  std::shared_ptr<void> unrelated = gpu.memory().allocate(64);
  int calls = 0;
  const std::function<void()> add_one = gpu.backend().replayable([&] {
    if (++calls == 2) unrelated = gpu.memory().allocate(Index{20} << 20);
    total.copy_from(total + 1);
  });
  for (int repeat = 0; repeat < 3; ++repeat) add_one();
  CHECK(total.item() == 3);
}

TEST_CASE("A graph keeps the tensors of a replayable function that it took in") {
  const Device gpu = devices_under_test().front().device;
  const auto total = Tensor<float>::zeros({}, gpu);
  auto inner = gpu.backend().replayable([&, one = Tensor<float>::ones({}, gpu)] { total.copy_from(total + one); });
  const auto outer = gpu.backend().replayable([&] { inner(); });
  outer();
  outer();
  const Index held = cuda_memory_usage(gpu).reserved;
  inner = nullptr;
  REQUIRE(cuda_memory_usage(gpu).reserved == held);
  outer();
  CHECK(total.item() == 3);
}

TEST_CASE("Threads capture, replay, upload and free at the same time") {
  const Device gpu = devices_under_test().front().device;
  const auto count_up = [&] {
    const auto total = Tensor<float>::zeros({1, 4, 4, 8}, gpu);
    for (int round = 0; round < 10; ++round) {
      const auto ones = Tensor<float>::from({8, 1, 1, 8}, std::vector<float>(64, 1), gpu);
      const auto add_eight = gpu.backend().replayable([&] { total.copy_from(total + conv2d(total * 0 + 1, ones)); });
      for (int repeat = 0; repeat < 3; ++repeat) add_eight();
    }
    return total.to_vector();
  };
  std::array<std::future<std::vector<float>>, 3> threads;
  for (auto& thread : threads) thread = std::async(std::launch::async, count_up);
  for (auto& thread : threads) CHECK(thread.get() == std::vector<float>(128, 240));
}

}  // namespace graphdepth::testing
