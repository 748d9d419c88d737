// The library's side of check_interop.py. Usage: interop FOLDER ENCODER GRAPH [model|encoder WEIGHTS]
// It reads FOLDER/inputs.safetensors, and writes the model and its results beside it.

#include <graphdepth/compile/program.hpp>

#include "oracle/exchange.hpp"

namespace gd = graphdepth;

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const std::filesystem::path folder = arguments.at(0);
  const gd::AnyTensor image = gd::exchange::read(folder / "inputs.safetensors", "image");
  gd::AnyGraphDepth model({.encoder = gd::encoder_named(arguments.at(1)), .graph = gd::graph_named(arguments.at(2))});
  const gd::NoGradient inference;
  if (arguments.size() == 3) {
    model.train();
    model(image);  // Moves the running statistics off their defaults, so that the file has to carry them.
    model.eval();
  } else if (arguments.at(3) == "model") {
    gd::load_weights(model, arguments.at(4));
  } else {
    gd::load_encoder_weights(model, arguments.at(4));
  }
  gd::save_model(model, {}, folder / "model.safetensors");

  const auto forward = [&](const gd::AnyTensor& x) {
    const auto [depth, log_scale] = model(x);
    const auto maps = model.encode(x);
    return std::vector{maps[0], maps[1], maps[2], maps[3], depth, log_scale};
  };
  gd::PackedWeightCache filters{false};
  gd::Program program(forward, image.shape(), model.device(), model.dtype(), filters);
  program.input().copy_from(image);
  std::vector<gd::Parameter> results;
  for (const auto& [path, outputs] : {std::pair{"eager", forward(image)}, {"traced", program.run()}}) {
    for (std::size_t i = 0; i < outputs.size(); ++i) results.push_back({gd::text(path, i), outputs[i]});
  }
  gd::exchange::write(folder / "results.safetensors", results);
}
