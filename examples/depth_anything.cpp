// Depth Anything V2 Small (Yang et al., 2024), written with the public API. It loads the model.safetensors that
// Hugging Face's transformers saves, and writes the network's input and its relative inverse depth to a tensor file.
// bench/depth_anything.py holds it to transformers on random weights; it has not been run on the published ones.

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <exception>
#include <graphdepth/graphdepth.hpp>
#include <print>
#include <vector>

namespace gd = graphdepth;
using gd::Index;
using Tensor = gd::Tensor<float>;

namespace {

constexpr Index patch = 14, width = 384, trained_side = 37, features = 64;
constexpr gd::Conv2dOptions three_by_three{.size = 3, .padding = 1};

/// DINOv2-small.
struct Backbone : gd::Module {
  gd::Conv2d embed{scope("embeddings.patch_embeddings.projection"), 3, width, {.size = patch, .stride = patch}};
  Tensor class_token = scope("embeddings").constant("cls_token", {1, 1, width}, 0);
  Tensor mask_token = scope("embeddings").constant("mask_token", {1, width}, 0);  // unused, but in the file
  Tensor positions =
      scope("embeddings").constant("position_embeddings", {1, 1 + trained_side * trained_side, width}, 0);
  gd::LayerNorm norm{scope("layernorm"), width, 1e-6};
  std::vector<gd::TransformerBlock> blocks;

  explicit Backbone(const gd::Scope& place) : Module(place) {
    for (Index i = 0; i < 12; ++i) blocks.emplace_back(scope("encoder.layer") / i, width, 6);
  }

  /// The patches after every third block, as maps.
  std::vector<Tensor> operator()(const Tensor& image) const {
    const Tensor patches = embed(image);
    const Tensor grid = reshape(positions[0, gd::Slice{1}], {1, trained_side, trained_side, width});
    const Tensor placed = patches + resize_bicubic(grid, patches.dim(1), patches.dim(2));
    const Tensor first = broadcast_to(class_token + positions[0, 0], {image.dim(0), 1, width});
    Tensor tokens = concat({first, flatten(placed, 1, 2)}, 1);
    std::vector<Tensor> maps;
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      tokens = blocks[i](tokens);
      if (i % 3 == 2) maps.push_back(reshape(norm(tokens[gd::Slice{}, gd::Slice{1}]), patches.shape()));
    }
    return maps;
  }
};

struct ResidualUnit : gd::Module {
  gd::Conv2d first{scope("convolution1"), features, features, three_by_three};
  gd::Conv2d second{scope("convolution2"), features, features, three_by_three};

  Tensor operator()(const Tensor& x) const { return second(relu(first(relu(x)))) + x; }
};

struct Fusion : gd::Module {
  gd::Conv2d projection{scope("projection"), features, features};
  ResidualUnit skip_unit{scope("residual_layer1")}, unit{scope("residual_layer2")};
};

/// The neck of DPT (Ranftl et al., 2021): it brings the four maps to four scales, and fuses them from coarse to fine.
struct Neck : gd::Module {
  gd::ConvTranspose2d up_four{scope("reassemble_stage.layers.0.resize"), 48, 48, {.size = 4, .stride = 4}};
  gd::ConvTranspose2d up_two{scope("reassemble_stage.layers.1.resize"), 96, 96, {.size = 2, .stride = 2}};
  gd::Conv2d down_two{scope("reassemble_stage.layers.3.resize"), 384, 384, {.size = 3, .stride = 2, .padding = 1}};
  std::vector<gd::Conv2d> projections, convs;
  std::vector<Fusion> fusions;

  explicit Neck(const gd::Scope& place) : Module(place) {
    for (Index i = 0, channels = 48; i < 4; ++i, channels *= 2) {
      projections.emplace_back(scope("reassemble_stage.layers") / i / "projection", width, channels);
      convs.emplace_back(scope("convs") / i, channels, features,
                         gd::Conv2dOptions{.size = 3, .padding = 1, .bias = false});
      fusions.push_back({scope("fusion_stage.layers") / i});
    }
  }

  Tensor operator()(const std::vector<Tensor>& maps) const {
    const std::array scales{convs[3](down_two(projections[3](maps[3]))), convs[2](projections[2](maps[2])),
                            convs[1](up_two(projections[1](maps[1]))), convs[0](up_four(projections[0](maps[0])))};
    Tensor x = scales[0];
    for (std::size_t i = 0; i < scales.size(); ++i) {
      if (i > 0) x = x + fusions[i].skip_unit(scales[i]);
      const auto next_size = [&](Index axis) { return i < 3 ? scales[i + 1].dim(axis) : 2 * x.dim(axis); };
      x = fusions[i].projection(resize(fusions[i].unit(x), next_size(1), next_size(2), true));
    }
    return x;
  }
};

struct DepthAnything : gd::Module {
  Backbone backbone{scope("backbone")};
  Neck neck{scope("neck")};
  gd::Conv2d narrow{scope("head.conv1"), features, 32, three_by_three};
  gd::Conv2d refine{scope("head.conv2"), 32, 32, three_by_three};
  gd::Conv2d out{scope("head.conv3"), 32, 1};

  /// [batch, height, width, 3], in whole patches, to [batch, height, width].
  Tensor operator()(const Tensor& image) const {
    const Tensor fine = resize(narrow(neck(backbone(image))), image.dim(1), image.dim(2), true);
    return squeeze(relu(out(relu(refine(fine)))), -1);
  }
};

/// Normalised, with a shorter side of the size that the model was trained at.
Tensor prepared(const gd::Image& image) {
  const auto bytes = gd::Tensor<std::uint8_t>::from({1, image.height, image.width, 3}, image.pixels);
  const double patches_a_pixel = double(trained_side) / double(std::min(image.height, image.width));
  const auto scaled = [&](Index side) { return patch * std::lround(double(side) * patches_a_pixel); };
  const Tensor colours = resize(gd::cast<float>(bytes) / 255, scaled(image.height), scaled(image.width));
  return (colours - Tensor::from({3}, {0.485F, 0.456F, 0.406F})) / Tensor::from({3}, {0.229F, 0.224F, 0.225F});
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4 && argc != 5) {
    std::println(stderr, "usage: {} WEIGHTS IMAGE OUTPUT.safetensors [float32 | bfloat16 | int8]", argv[0]);
    return 2;
  }
  try {
    const DepthAnything model;
    gd::load_weights(model, argv[1]);
    const auto predict = gd::compile(model, {.precision = gd::Precision::named(argc == 5 ? argv[4] : "float32")});
    const Tensor input = prepared(gd::read_image(argv[2]));
    gd::save_tensors({{"input", input}, {"depth", predict(input)}}, argv[3]);  // the first call traces

    const auto start = std::chrono::steady_clock::now();
    predict(input);
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    std::println("{:.4f} s for {}", seconds.count(), input.shape());
  } catch (const std::exception& error) {
    std::println(stderr, "{}", error.what());
    return 1;
  }
}
