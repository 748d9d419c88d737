#include <format>
#include <graphdepth/eval/flops.hpp>
#include <graphdepth/models/load_model.hpp>
#include <graphdepth/train/step.hpp>

#include "ablations.hpp"
#include "commands.hpp"
#include "console.hpp"
#include "timing.hpp"

namespace graphdepth::cli {
namespace {

Timing time_training(AnyGraphDepth model, const Shape& input, Index repeats) {
  Random random;
  Batch batch{std::vector<Index>(input[0]), Tensor<float>::normal(input, random).to_vector(),
              Tensor<float>::uniform(input.with(3, 1), random, 0.5, model.config().max_depth).to_vector(),
              input.elements(0, 3)};
  if (model.config().camera_aware) {
    batch.sky.assign(batch.target.size(), -1);
    batch.conditions.assign(input[0] * Batch::conditions_per_sample, 1);
  }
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
  ModelDescription description{arguments.model, {.input = arguments.train ? Recipe::default_input : paper_input}};
  if (!arguments.weights.empty()) description = describe(Safetensors::open(arguments.weights), known_blocks);
  auto& [config, lens] = description;
  const Size size = arguments.input.value_or(lens.input);
  if (arguments.weights.empty()) config.block_input = size;
  const AnyGraphDepth model(config, {compute.device, compute.precision});
  if (!arguments.weights.empty()) load_weights(model, arguments.weights);

  const double flops = count_flops(model, size);
  const Index batch = arguments.batch.value_or(arguments.train ? Recipe{}.batch_size : 1);
  const Shape input{batch, size.height, size.width, 3};
  const auto [min, median, max] = arguments.train ? time_training(model, input, arguments.repeats)
                                                  : time_inference(model, input, arguments.repeats);
  const double per_second = 1000 * double(batch) / median;
  return {{{"median_ms", median},
           {"min_ms", min},
           {"max_ms", max},
           {"images_per_second", per_second},
           {"repeats", arguments.repeats},
           {"train", arguments.train},
           {"encoder", to_string(config.encoder)},
           {"graph", to_string(config.graph)},
           {"height", size.height},
           {"width", size.width},
           {"batch", batch},
           {"parameters", model.parameter_count()},
           {"gflop", flops / 1e9}},
          std::format("{}, {}, height {}, width {}, batch {}: {:.2f} ms per {} (median of {}, from {:.2f} to {:.2f}), "
                      "{:.1f} images a second\n",
                      text(config.encoder), to_string(config.graph), size.height, size.width, batch, median,
                      arguments.train ? "training step" : "forward pass", arguments.repeats, min, max, per_second)};
}

}  // namespace graphdepth::cli
