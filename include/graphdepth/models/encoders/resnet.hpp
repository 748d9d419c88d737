#pragma once

#include <array>
#include <optional>
#include <vector>

#include "graphdepth/models/encoders/spec.hpp"
#include "graphdepth/nn/norm.hpp"
#include "graphdepth/nn/pool.hpp"

namespace graphdepth {

/// A convolution that keeps a map's size unless it strides, and the batch norm after it.
struct ConvNorm {
  Conv2d conv;
  BatchNorm norm;

  [[gnu::noinline]] ConvNorm(const Scope& conv_scope, const Scope& norm_scope, Index inputs, Index outputs, Index size,
                             Index stride = 1)
      : conv(conv_scope, inputs, outputs, {.size = size, .stride = stride, .padding = size / 2, .bias = false}),
        norm(norm_scope, outputs) {}

  [[gnu::noinline]] AnyTensor operator()(const AnyTensor& x, Activation activation = Activation::relu,
                                         const AnyTensor& residual = {}) const {
    return norm(conv(x), activation, residual);
  }
};

/// Two 3x3 convolutions, or a bottleneck of 1x1, 3x3 and 1x1 that ends four times as wide, beside a shortcut.
class ResidualBlock {
 public:
  ResidualBlock(const Scope& scope, Index inputs, Index width, Index stride, bool bottleneck) {
    Index channels = inputs;
    const auto add = [&](Index outputs, Index size, Index step) {
      const std::size_t number = layers_.size() + 1;
      layers_.emplace_back(scope / text("conv", number), scope / text("bn", number), channels, outputs, size, step);
      channels = outputs;
    };
    if (bottleneck) add(width, 1, 1);
    add(width, 3, stride);
    add(bottleneck ? 4 * width : width, bottleneck ? 1 : 3, 1);
    if (stride != 1 || channels != inputs) {
      shortcut_.emplace(scope / "downsample.0", scope / "downsample.1", inputs, channels, 1, stride);
    }
  }

  AnyTensor operator()(const AnyTensor& x) const {
    const AnyTensor shortcut = shortcut_ ? (*shortcut_)(x, Activation::none) : x;
    AnyTensor y = x;
    for (const ConvNorm& layer : layers_)
      y = layer(y, Activation::relu, &layer == &layers_.back() ? shortcut : AnyTensor());
    return y;
  }

 private:
  std::vector<ConvNorm> layers_;
  std::optional<ConvNorm> shortcut_;
};

struct ResNetLayout {
  std::array<Index, 4> blocks;
  bool bottleneck;

  constexpr Index channels(Index stage) const { return Index{bottleneck ? 256 : 64} << stage; }
};

/// ResNet (He et al., 2016) without its classifier, with torchvision's names.
class ResNet {
 public:
  ResNet(const Scope& scope, const ResNetLayout& layout) : stem_(scope / "conv1", scope / "bn1", 3, 64, 7, 2) {
    Index channels = 64;
    for (Index stage = 0; stage < 4; ++stage) {
      for (Index block = 0; block < layout.blocks[stage]; ++block) {
        stages_[stage].emplace_back(scope / text("layer", stage + 1) / block, channels, Index{64} << stage,
                                    stage > 0 && block == 0 ? 2 : 1, layout.bottleneck);
        channels = layout.channels(stage);
      }
    }
  }

  /// The maps at 1/4, 1/8, 1/16 and 1/32 of the size of `image` [batch, height, width, 3].
  std::array<AnyTensor, 4> operator()(const AnyTensor& image) const {
    AnyTensor x = max_pool(stem_(image), {.size = 3, .stride = 2, .padding = 1});
    std::array<AnyTensor, 4> maps;
    for (std::size_t stage = 0; stage < maps.size(); ++stage) {
      for (const ResidualBlock& block : stages_[stage]) x = block(x);
      maps[stage] = x;
    }
    return maps;
  }

 private:
  ConvNorm stem_;
  std::array<std::vector<ResidualBlock>, 4> stages_;
};

inline EncoderFunction resnet_function(const Scope& scope, const ResNetLayout& layout) {
  return [resnet = ResNet(scope, layout)](const AnyTensor& image, const AnyTensor& /*cameras*/) {
    return Encoded{resnet(image)};
  };
}

template <ResNetLayout layout>
constexpr EncoderSpec resnet_spec(const char* name) {
  return {
      .name = name,
      .make = [](const Scope& scope, bool /*camera_aware*/) { return resnet_function(scope, layout); },
      .channels = {layout.channels(0), layout.channels(1), layout.channels(2), layout.channels(3)},
      .decoder = layout.bottleneck ? std::array<Index, 4>{512, 256, 160, 128} : std::array<Index, 4>{256, 128, 64, 32},
      .head = layout.bottleneck ? 64 : 32,
      .ignored_keys = "fc."};
}

}  // namespace graphdepth
