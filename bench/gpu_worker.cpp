// The library's side of gpu.py. Prints the median milliseconds of a run, and the bytes that the GPU holds for it.
// Usage: gpu_worker cuda|cpu inference|training ENCODER GRAPH BATCH HEIGHT WIDTH ROUNDS [TUNING_FILE]

#include <algorithm>
#include <chrono>
#include <graphdepth/backend/cuda/device.hpp>
#include <graphdepth/models/loss.hpp>
#include <graphdepth/optim/adam.hpp>
#include <graphdepth/predictor.hpp>
#include <print>

namespace gd = graphdepth;

namespace {

/// As many rounds again come first, in which plans are made, the graph is captured and the loss scale settles.
void measure(const gd::Device& device, int rounds, const std::function<void()>& work) {
  const bool on_gpu = !device.memory().is_host();
  for (int round = 0; round < rounds; ++round) work();
  device.backend().synchronize();
  if (on_gpu) gd::release_cuda_memory(device);
  std::vector<double> times(rounds);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    work();
    device.backend().synchronize();
    time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  std::println("{} {}", times[rounds / 2], on_gpu ? gd::cuda_memory_usage(device).peak_reserved : 0);
}

/// From an image's bytes to both maps, all in the device's memory.
void measure_inference(const gd::Predictor& predictor, int rounds) {
  const auto [height, width] = predictor.lens().input;
  gd::Random random;
  const gd::View pixels =
      gd::Tensor<std::uint8_t>::uniform({height, width, 3}, random, 0, 256, predictor.device()).view();
  const gd::View depth = gd::Tensor<float>::empty({height, width}, predictor.device()).view();
  const gd::View uncertainty = gd::Tensor<float>::empty({height, width}, predictor.device()).view();
  const gd::ImageView image{pixels.data<std::uint8_t>(), height, width};
  measure(predictor.device(), rounds,
          [&] { predictor.predict_into(image, depth.data<float>(), uncertainty.data<float>()); });
}

void measure_training(gd::AnyGraphDepth model, const gd::Shape& input, int rounds) {
  gd::Random random;
  const auto image = gd::Tensor<float>::normal(input, random, model.device());
  const auto target = gd::Tensor<float>::uniform(input.with(3, 1), random, 0.5, 10, model.device());
  model.encode(gd::cast(gd::slice(image, 0, 0, 1), model.dtype()));  // DINOv2 uploads constants for a new size.
  model.train();
  gd::AdamW optimizer(model.parameters(), {.learning_rate = 1e-4, .max_gradient_norm = 1});
  measure(model.device(), rounds, model.device().backend().replayable([&] {
    optimizer.backward(gd::graphdepth_loss(model(image), target));
    optimizer.step();
  }));
  gd::require(optimizer.counts().applied >= rounds, "most steps overflowed, so they did less work than a real one");
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const auto number = [&](std::size_t position) { return std::stoi(arguments.at(position)); };
  const auto make_model = [&] {
    return gd::AnyGraphDepth(
        {gd::encoder_named(arguments.at(2)), gd::graph_named(arguments.at(3))},
        arguments.at(0) == "cuda"
            ? gd::ModuleOptions{gd::cuda_device({.tuning_file = arguments.size() > 8 ? arguments[8] : ""}),
                                gd::DType::float16}
            : gd::ModuleOptions{});
  };
  if (arguments.at(1) == "training") {
    measure_training(make_model(), {number(4), number(5), number(6), 3}, number(7));
  } else {
    const gd::Predictor predictor(make_model(), {.input = {number(5), number(6)}});
    if (arguments.at(0) == "cuda") gd::release_cuda_memory(predictor.device());  // What the first model held.
    measure_inference(predictor, number(7));
  }
}
