// The library as a contender of compare.py, which describes the protocol. Usage: bench_worker FOLDER TASK
// PRECISION THREADS [avx2]

#include <graphdepth/graphdepth.hpp>
#include <iostream>

#include "bench/seconds.hpp"
#include "oracle/exchange.hpp"

namespace gd = graphdepth;

namespace {

using Work = std::function<std::vector<gd::Parameter>()>;

void serve(const std::filesystem::path& folder, const Work& work) {
  gd::exchange::write(folder / "results.safetensors", work());
  std::cout << "ready\n" << std::flush;
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << gd::bench::seconds_of(work) << '\n' << std::flush;
  }
}

gd::AnyGraphDepth load_model(const std::filesystem::path& path, const gd::Device& device) {
  const auto file = gd::Safetensors::open(path);
  const gd::GraphDepthConfig config{.encoder = gd::encoder_named(file.metadata().at("encoder")),
                                    .graph = gd::graph_named(file.metadata().at("graph"))};
  gd::AnyGraphDepth model(config, {.device = device, .random_weights = false});
  gd::load_weights(model, file);
  return model;
}

void serve_inference(const std::filesystem::path& folder, const gd::AnyGraphDepth& model, const gd::AnyTensor& image) {
  const auto forward = [&](const gd::AnyTensor& x) {
    const auto [depth, log_scale] = model(x);
    return std::vector{depth, log_scale};
  };
  gd::PackedWeightCache filters{true};
  gd::Program program(forward, image.shape(), model.device(), model.dtype(), filters);
  serve(folder, [&]() -> std::vector<gd::Parameter> {
    program.input().copy_from(image);
    const std::vector<gd::AnyTensor>& maps = program.run();
    return {{"depth", maps[0]},
            {"log_scale", maps[1]},
            {"activation_bytes", gd::Tensor<float>::full({}, float(program.arena_bytes()))}};
  });
}

void serve_training(const std::filesystem::path& folder, gd::AnyGraphDepth& model, const gd::AnyTensor& image) {
  const gd::AnyTensor target = gd::exchange::read(folder / "inputs.safetensors", "target");
  gd::AdamW optimizer(model.parameters(), {.learning_rate = 1e-4, .max_gradient_norm = 1});
  model.train();
  serve(folder, [&]() -> std::vector<gd::Parameter> {
    const auto prediction = model(image);
    optimizer.backward(gd::graphdepth_loss(prediction, target));
    optimizer.step();
    return {{"depth", prediction.depth},
            {"log_scale", prediction.log_scale},
            {"gradient_norm", gd::Tensor<float>::full({}, optimizer.gradient_norm())}};
  });
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const std::filesystem::path folder = arguments.at(0);
  gd::set_cpu_threads(std::stoi(arguments.at(3)));
  const gd::Precision precision = gd::Precision::named(arguments.at(2));
  gd::Device device = precision.device_for(gd::cpu_device());
  if (arguments.size() > 4) {
    constexpr gd::InstructionSet avx2 = gd::InstructionSet::avx2;
    device = precision == gd::Precision::int8 ? gd::cpu_int8_device(avx2) : gd::cpu_device(avx2);
  }
  gd::AnyGraphDepth model = load_model(folder / "weights.safetensors", device);
  const gd::AnyTensor image = gd::exchange::read(folder / "inputs.safetensors", "image");
  if (arguments.at(1) == "training") {
    serve_training(folder, model, image);
  } else {
    serve_inference(folder, model, image);
  }
}
