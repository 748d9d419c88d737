#include <algorithm>
#include <chrono>
#include <functional>
#include <graphdepth/io/weights.hpp>
#include <graphdepth/trace/program.hpp>
#include <graphdepth/train/step.hpp>
#include <numeric>

#include "commands.hpp"
#include "console.hpp"

namespace graphdepth::cli {
namespace {

/// The first run makes plans and the second records a GPU's graph.
constexpr Index warm_up_runs = 2;

/// Milliseconds, sorted.
std::vector<double> time_runs(const Device& device, Index repeats, const std::function<void()>& run) {
  std::vector<double> times;
  for (Index i = -warm_up_runs; i < repeats; ++i) {
    const auto start = std::chrono::steady_clock::now();
    run();
    device.backend().synchronize();
    if (i >= 0)
      times.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  std::sort(times.begin(), times.end());
  return times;
}

std::vector<double> time_inference(const AnyGraphDepth& model, const Shape& input, Index repeats) {
  const auto forward = [&](const AnyTensor& image) {
    const auto [depth, log_scale] = model(image);
    return std::vector{depth, log_scale};
  };
  FilterCache filters{true};
  Program program(forward, input, model.device(), model.dtype(), filters);
  Random random;
  program.input().copy_from(Tensor<float>::normal(input, random));
  return time_runs(model.device(), repeats, [&] { program.run(); });
}

std::vector<double> time_training(AnyGraphDepth model, const Shape& input, Index repeats) {
  Random random;
  const Batch batch{std::vector<Index>(input[0]), Tensor<float>::normal(input, random).to_vector(),
                    Tensor<float>::uniform(input.with(3, 1), random, 0.5, model.config().max_depth).to_vector()};
  model.train();
  AdamW optimizer = Recipe{}.optimizer_for(model, warm_up_runs + repeats);
  TrainingStep step(model, optimizer, {input[1], input[2]});
  return time_runs(model.device(), repeats, [&] {
    step.run(batch);
    step.take_losses();
  });
}

}  // namespace

Report bench(const BenchArguments& arguments, const Compute& compute) {
  ModelDescription description{arguments.model, {.input = arguments.train ? Recipe::default_input : Size{384, 768}}};
  if (!arguments.weights.empty()) description = describe(Safetensors::open(arguments.weights));
  const auto& [config, lens] = description;
  const AnyGraphDepth model(config, {compute.device, compute.precision});
  if (!arguments.weights.empty()) load_weights(model, arguments.weights);

  const Size size = arguments.input.value_or(lens.input);
  const Index batch = arguments.batch.value_or(arguments.train ? Recipe{}.batch_size : 1);
  const Shape input{batch, size.height, size.width, 3};
  const std::vector<double> times = arguments.train ? time_training(model, input, arguments.repeats)
                                                    : time_inference(model, input, arguments.repeats);
  const double median = std::midpoint(times[(times.size() - 1) / 2], times[times.size() / 2]);
  const double per_second = 1000 * double(batch) / median;
  return {
      {{"median_ms", median},
       {"min_ms", times.front()},
       {"max_ms", times.back()},
       {"images_per_second", per_second},
       {"repeats", arguments.repeats},
       {"train", arguments.train},
       {"encoder", to_string(config.encoder)},
       {"graph", to_string(config.graph)},
       {"height", size.height},
       {"width", size.width},
       {"batch", batch},
       {"parameters", model.parameter_count()}},
      text(config.encoder, ", ", to_string(config.graph), ", height ", size.height, ", width ", size.width, ", batch ",
           batch, ": ", decimal(median, 2), " ms per ", arguments.train ? "training step" : "forward pass",
           " (median of ", arguments.repeats, ", from ", decimal(times.front(), 2), " to ", decimal(times.back(), 2),
           "), ", decimal(per_second, 1), " images a second\n")};
}

}  // namespace graphdepth::cli
