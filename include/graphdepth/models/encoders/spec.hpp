#pragma once

#include <array>
#include <functional>

#include "graphdepth/nn/module.hpp"

namespace graphdepth {

struct Encoded {
  std::array<AnyTensor, 4> maps;  ///< At 1/4, 1/8, 1/16 and 1/32 of the image's size.
  AnyTensor summary{};            ///< [batch, 1, 1, channels] about the whole image, if it was given cameras.
};

/// Takes an image [batch, height, width, 3] and, in a camera-aware model, its `CameraEncoding`.
using EncoderFunction = std::function<Encoded(const AnyTensor& image, const AnyTensor& cameras)>;

/// Layer-wise learning rate decay: each block learns `factor` times as fast as the next, and the stem comes first.
struct LayerDecay {
  double factor = 1;
  Index blocks = 0;
  const char *block_prefix = "", *stem_prefix = "";  ///< Within `EncoderSpec::pretrained`.
};

/// All that the decoder, the weight loader and the trainer know of an encoder.
struct EncoderSpec {
  const char* name;
  EncoderFunction (*make)(const Scope& scope, bool camera_aware);
  std::array<Index, 4> channels;  ///< Of its feature maps, finest first.
  std::array<Index, 4> decoder;   ///< The decoder's widths, coarsest first.
  Index head;
  bool decoder_batch_norm = true;      ///< Without it the decoder has Kaiming initialisation.
  const char* pretrained = "encoder";  ///< The submodule that the publisher's weights fill.
  const char* ignored_keys = "";       ///< The prefix of the publisher's tensors that have no use here.
  double learning_rate = 1e-3, encoder_lr_scale = 0.3;
  LayerDecay layer_decay{};
  bool uploads_constants = false;  ///< On its first image of a size, which a CUDA graph cannot capture.
  Index summary_channels = 0;      ///< Zero if it cannot be camera-aware.
};

}  // namespace graphdepth
