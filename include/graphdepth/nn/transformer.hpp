#pragma once

#include "graphdepth/nn/attention.hpp"
#include "graphdepth/nn/linear.hpp"
#include "graphdepth/nn/norm.hpp"
#include "graphdepth/tensor/elementwise.hpp"

namespace graphdepth {

/// One pre-norm block of a vision transformer, over [batch, tokens, width].
class TransformerBlock {
 public:
  [[gnu::noinline]] TransformerBlock(const Scope& scope, Index width, Index heads)
      : heads_(heads),
        attention_norm_(scope / "norm1", width, 1e-6),
        mlp_norm_(scope / "norm2", width, 1e-6),
        query_(scope / "attention.attention.query", width, width),
        key_(scope / "attention.attention.key", width, width),
        value_(scope / "attention.attention.value", width, width),
        out_proj_(scope / "attention.output.dense", width, width),
        fc1_(scope / "mlp.fc1", width, 4 * width),
        fc2_(scope / "mlp.fc2", 4 * width, width),
        attention_scale_(scope / "layer_scale1", width),
        mlp_scale_(scope / "layer_scale2", width) {}

  AnyTensor operator()(const AnyTensor& x) const {
    const AnyTensor normed = attention_norm_(x);
    const AnyTensor query = query_(normed);
    const AnyTensor key = key_(normed);
    const AnyTensor y = attention_scale_(out_proj_(attention(query, key, value_(normed), heads_)), x);
    return mlp_scale_(fc2_(gelu(fc1_(mlp_norm_(y)))), y);
  }

 private:
  Index heads_;
  LayerNorm attention_norm_, mlp_norm_;
  Linear query_, key_, value_, out_proj_, fc1_, fc2_;
  LayerScale attention_scale_, mlp_scale_;
};

}  // namespace graphdepth
