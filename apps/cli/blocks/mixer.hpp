#pragma once

#include <graphdepth/models/config.hpp>
#include <graphdepth/tensor/layout.hpp>
#include <memory>

#include "mlp.hpp"

namespace graphdepth::blocks {

/// One MLP-Mixer block (Tolstikhin et al., 2021). It has weights for each pixel, so it takes maps of one size.
class Mixer : public Block {
 public:
  Mixer(const Scope& scope, Index channels, Size map)
      : size_(map),
        pixel_norm_(scope / "norm1", channels),
        pixel_mlp_(scope / "mlp_tokens", map.height * map.width, channels / 2),
        channel_norm_(scope / "norm2", channels),
        channel_mlp_(scope / "mlp_channels", channels, 4 * channels) {}

  AnyTensor operator()(const AnyTensor& map) const override {
    require(Size{map.dim(1), map.dim(2)} == size_, "the MLP-Mixer works at its training size only: it has weights for ",
            size_.width, "x", size_.height, " maps but got ", map.dim(2), "x", map.dim(1),
            ". A model trained with --lens plain takes any image");
    AnyTensor x = reshape(map, {map.dim(0), -1, map.dim(3)});
    x = x + transpose(pixel_mlp_(transpose(pixel_norm_(x))));
    return reshape(x + channel_mlp_(channel_norm_(x)), map.shape());
  }

 private:
  Size size_;
  LayerNorm pixel_norm_;
  Mlp pixel_mlp_;
  LayerNorm channel_norm_;
  Mlp channel_mlp_;
};

inline constexpr BlockKind mixer{"mixer", [](const Scope& scope, Index channels, Size map) {
                                   return std::shared_ptr<const Block>(std::make_shared<Mixer>(scope, channels, map));
                                 }};

}  // namespace graphdepth::blocks
