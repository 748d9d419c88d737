#pragma once

// The library's side of workloads.py.

#include <functional>
#include <graphdepth/nn.hpp>
#include <map>
#include <string>

namespace graphdepth::bench {

/// The formula that workloads.py uses too, from 0.5 to 1.5.
inline Tensor<float> ramp(const Shape& shape, Index step) {
  return Tensor<float>::generate(shape, [=](Index i) { return 0.5 + double(i * step % 1009) / 1009; });
}

/// A depthwise-separable encoder and a transposed decoder, which label each pixel.
struct Segmenter : Module {
  Conv2d stem{scope("stem"), 3, 32, {.size = 3, .padding = 1}};
  GroupNorm stem_norm{scope("stem_norm"), 8, 32};
  Conv2d down{scope("down"), 32, 32, {.size = 3, .stride = 2, .padding = 1, .groups = 32}};
  Conv2d widen{scope("widen"), 32, 64};
  GroupNorm down_norm{scope("down_norm"), 8, 64};
  Conv2d depthwise{scope("depthwise"), 64, 64, {.size = 3, .padding = 1, .groups = 64}};
  Conv2d pointwise{scope("pointwise"), 64, 64};
  GroupNorm middle_norm{scope("middle_norm"), 8, 64};
  ConvTranspose2d up{scope("up"), 64, 32, {.size = 2, .stride = 2}};
  GroupNorm up_norm{scope("up_norm"), 8, 32};
  Conv2d head{scope("head"), 32, 10};

  Tensor<float> operator()(Tensor<float> x) const {
    x = stem_norm(stem(x), Activation::relu);
    x = down_norm(widen(down(x)), Activation::relu);
    x = middle_norm(pointwise(depthwise(x)), Activation::relu);
    return head(up_norm(up(x), Activation::relu));
  }
};

using Workload = std::function<AnyTensor()>;

inline Workload cnn_step() {
  const Segmenter network;
  for (const Parameter& weight : network.parameters()) weight.assign(ramp(weight.value.shape(), 389) - 1);
  return [network, optimizer = AdamW(network.parameters()), images = ramp({16, 64, 64, 3}, 17),
          labels = remainder(reshape(arange(16 * 64 * 64), {16, 64, 64}), 10)]() mutable {
    Tensor<float> loss = cross_entropy(network(images), labels);
    optimizer.backward(loss);
    optimizer.step();
    return loss;
  };
}

inline Workload slices() {
  return [x = ramp({256, 32, 64}, 17).with_gradient()] {
    Tensor<float> total = Tensor<float>::zeros({32, 64});
    for (Index i = 0; i < x.dim(0); ++i) total = total + x[i];
    x.clear_gradient();
    sum(total).backward();
    return x.gradient();
  };
}

inline Workload linear_of_one(Index width) {
  return [x = ramp({1, width}, 17), weight = ramp({width, width}, 7), bias = ramp({width}, 5)] {
    return linear(x, weight, bias);
  };
}

inline const std::map<std::string, Workload (*)()> workloads = {
    {"cnn_step", cnn_step},
    {"normal",
     []() -> Workload {
       return [random = Random(1)]() mutable { return Tensor<float>::normal({1'000'000}, random); };
     }},
    {"products_3x3",
     []() -> Workload {
       return [a = ramp({100'000, 3, 3}, 17), b = ramp({100'000, 3, 3}, 29)] { return matmul(a, b); };
     }},
    {"linear_1x256", [] { return linear_of_one(256); }},
    {"linear_1x1024", [] { return linear_of_one(1024); }},
    {"slices", slices}};

}  // namespace graphdepth::bench
