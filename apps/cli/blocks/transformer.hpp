#pragma once

// A layer that the library does not have, made from its public operations. Its gradient comes with them.

#include <cmath>
#include <graphdepth/models/config.hpp>
#include <graphdepth/tensor/matmul.hpp>
#include <graphdepth/tensor/softmax.hpp>
#include <memory>

#include "mlp.hpp"

namespace graphdepth::blocks {

/// One pre-norm transformer block over a map's pixels.
class Transformer : public Block {
 public:
  static constexpr Index head_width = 32;

  Transformer(const Scope& scope, Index channels)
      : attention_norm_(scope / "norm1", channels),
        qkv_(scope / "qkv", channels, 3 * channels),
        projection_(scope / "proj", channels, channels),
        mlp_norm_(scope / "norm2", channels),
        mlp_(scope / "mlp", channels, 4 * channels) {
    require(channels % head_width == 0, "transformer: ", channels, " channels do not split into heads of ", head_width);
  }

  AnyTensor operator()(const AnyTensor& map) const override {
    const AnyTensor x = map + attend(attention_norm_(map));
    return x + mlp_(mlp_norm_(x));
  }

 private:
  AnyTensor attend(const AnyTensor& map) const {
    const Index heads = map.dim(3) / head_width;
    // [batch, 3 heads, pixels, head_width]
    const AnyTensor all = permute(reshape(qkv_(map), {map.dim(0), -1, 3 * heads, head_width}), {0, 2, 1, 3});
    const auto part = [&](Index which) { return slice(all, 1, which * heads, (which + 1) * heads); };
    const AnyTensor weights = softmax(matmul(part(0) * (1 / std::sqrt(double(head_width))), transpose(part(1))));
    return projection_(reshape(permute(matmul(weights, part(2)), {0, 2, 1, 3}), map.shape()));
  }

  LayerNorm attention_norm_;
  Linear qkv_, projection_;
  LayerNorm mlp_norm_;
  Mlp mlp_;
};

inline constexpr BlockKind transformer{
    "transformer", [](const Scope& scope, Index channels, Size /*map*/) {
      return std::shared_ptr<const Block>(std::make_shared<Transformer>(scope, channels));
    }};

}  // namespace graphdepth::blocks
