#pragma once

// The computations of oracle/experiments.py, in this library.

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "graphdepth/models/loss.hpp"
#include "graphdepth/nn/linear.hpp"
#include "graphdepth/optim/adam.hpp"
#include "oracle/seeded.hpp"

namespace graphdepth::testing {

using Results = std::map<std::string, std::vector<double>>;
using Experiment = std::function<Results(int seed, const ModuleOptions&)>;

inline std::vector<double> numbers(const AnyTensor& x) {
  return cast<double>(to_device(x.detach(), cpu_device())).to_vector();
}

inline double relative_l2_error(const std::vector<double>& actual, const std::vector<double>& expected) {
  double distance = 0;
  double size = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    distance += std::pow(actual.at(i) - expected[i], 2);
    size += std::pow(expected[i], 2);
  }
  return std::sqrt(size > 0 ? distance / size : distance);
}

inline std::vector<double> joined(std::vector<Parameter> tensors, std::string_view suffix = "") {
  std::ranges::sort(tensors, {}, &Parameter::name);
  std::vector<double> all;
  for (const Parameter& tensor : tensors) {
    if (!tensor.name.ends_with(suffix)) continue;
    const std::vector<double> values = numbers(tensor.full_precision());
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

inline Results after_backward(const Module& module, double loss_scale = 1) {
  Results results;
  for (const Parameter& weight : module.parameters()) {
    if (weight.name.ends_with("key.bias")) continue;  // a softmax ignores it, so its gradient is only rounding
    std::vector<double>& gradient = results["gradient/" + weight.name] = numbers(weight.value.gradient());
    for (double& value : gradient) value /= loss_scale;
  }
  for (const char* name : {"running_mean", "running_var"}) results[name] = joined(module.state(), name);
  return results;
}

/// Lowers a float16 optimizer's loss scale until no gradient of the first step overflows. Gives the scale in use.
inline double settle_loss_scale(const Adam& optimizer) {
  constexpr double loss_scale = 256;
  for (const Parameter& tensor : optimizer.state()) {
    if (tensor.name != "loss_scale") continue;
    tensor.value.fill(loss_scale);
    return loss_scale;
  }
  return 1;
}

/// A prediction in evaluation mode, then AdamW steps on a batch of two.
struct Training {
  GraphDepthConfig config;
  Index height, width;
  int steps;

  Results operator()(int seed, const ModuleOptions& options) const {
    AnyGraphDepth model(config, options);
    seed_weights(model);
    const AnyTensor image = to_device(seeded(text("image ", seed), {2, height, width, 3}, -2, 2), options.device);
    const AnyTensor target = to_device(seeded(text("target ", seed), {2, height, width, 1}, -1, 10), options.device);
    Results results;
    const auto keep_maps = [&](const std::string& prefix, const DepthPrediction<AnyTensor>& prediction) {
      results[prefix + "depth"] = numbers(prediction.depth);
      results[prefix + "log_scale"] = numbers(prediction.log_scale);
    };
    keep_maps("map/eval_", model(image));

    model.train();
    const std::vector<double> before = joined(model.parameters());
    AdamW optimizer(model.parameters(), {.learning_rate = 1e-4, .max_gradient_norm = 1});
    const double loss_scale = settle_loss_scale(optimizer);
    for (int step = 0; step <= steps; ++step) {
      const DepthPrediction<AnyTensor> prediction = model(image);
      const AnyTensor loss = graphdepth_loss(prediction, target);
      results["losses"].push_back(numbers(loss)[0]);
      if (step == steps) break;
      optimizer.backward(loss);
      if (step == 0) {
        keep_maps("map/", prediction);
        results["loss"] = numbers(loss);
        results.merge(after_backward(model, loss_scale));
      }
      optimizer.step();
      if (step == 0) {
        std::vector<double>& update = results["first_update"] = joined(model.parameters());
        std::ranges::transform(update, before, update.begin(), std::minus());
      }
    }
    return results;
  }
};

/// One forward and backward pass in training mode, of the layer that `make` builds in a scope.
template <class Make, std::same_as<Shape>... Shapes>
Experiment block(Make make, Shapes... shapes) {
  return [=](int seed, const ModuleOptions& options) {
    Module module(options);
    const auto layer = make(module.scope());
    seed_weights(module);
    module.train();
    const auto placed = [&](const AnyTensor& x) { return cast(to_device(x, options.device), options.type); };
    int count = 0;
    const std::array inputs{placed(seeded(text("input", count++, " ", seed), shapes)).with_gradient()...};
    const AnyTensor output = std::apply(layer, inputs);
    output.backward(placed(seeded("output gradient", output.shape())));
    Results results = after_backward(module);
    results["output"] = numbers(output);
    for (int i = 0; i < count; ++i) results[text("gradient/input", i)] = numbers(inputs[i].gradient());
    return results;
  };
}

/// Twelve steps of a linear layer's least squares, with decay, clipping, a warm-up and a cosine.
template <class Optimizer>
Results descent(int seed, const ModuleOptions& options) {
  constexpr Index steps = 12;
  const Module module(options);
  const Linear layer(module.scope(), 19, 7);
  seed_weights(module);
  Optimizer optimizer(module.parameters(), {.learning_rate = cosine(0.05, steps, 4),
                                            .beta1 = 0.8,
                                            .beta2 = 0.95,
                                            .epsilon = 1e-3,
                                            .weight_decay = 0.1,
                                            .max_gradient_norm = 0.2});
  const AnyTensor x = cast(to_device(seeded(text("input0 ", seed), {11, 19}), options.device), options.type);
  for (Index step = 0; step < steps; ++step) {
    optimizer.backward(mean(pow(layer(x), 2)));
    optimizer.step();
  }
  return {{"weights", joined(module.parameters())}};
}

}  // namespace graphdepth::testing
