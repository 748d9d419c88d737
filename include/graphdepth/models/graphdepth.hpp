#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <vector>

#include "graphdepth/graph/layers/sage.hpp"
#include "graphdepth/models/config.hpp"
#include "graphdepth/models/metric_heads.hpp"
#include "graphdepth/nn/channel_attention.hpp"
#include "graphdepth/nn/resize.hpp"

namespace graphdepth {

/// Two [batch, height, width, 1] maps, never 16-bit. exp(log_scale) is the expected absolute error of `depth`.
template <TensorLike X>
struct DepthPrediction {
  X depth, log_scale;
};

/// One scale of the decoder: joins the coarser map to the encoder's, mixes them, and passes messages between pixels.
class DecoderStage {
 public:
  /// Scale 0 is the coarsest, which has only the encoder's map.
  DecoderStage(const Scope& scope, const GraphDepthConfig& config, Index scale, Index inputs, Index outputs)
      : attention_(config.attention && scale > 0 ? std::optional(ChannelAttention(scope / "attention", inputs))
                                                 : std::nullopt),
        fuse_(scope / "fuse.conv", inputs, outputs,
              {.size = 3, .padding = 1, .bias = false, .kaiming_init = !spec_of(config.encoder).decoder_batch_norm}),
        graph_(config.graph) {
    if (spec_of(config.encoder).decoder_batch_norm) norm_.emplace(scope / "fuse.bn", outputs);
    if (scale >= config.sage_scales) return;
    if (config.block == nullptr) {
      sage_.emplace(scope / "sage", outputs, outputs);
    } else {
      const auto [height, width] = config.block_input;
      block_ =
          config.block->make(scope / "block", outputs, {ceil_div(height, 32 >> scale), ceil_div(width, 32 >> scale)});
    }
  }

  AnyTensor operator()(const AnyTensor& coarse, const AnyTensor& skip) const {
    AnyTensor x = coarse.defined() ? resize_and_concat(coarse, skip) : skip;
    if (attention_) x = (*attention_)(x);
    x = norm_ ? (*norm_)(fuse_(x), Activation::relu) : fuse_(x, Activation::relu);
    if (block_) return (*block_)(x);
    return sage_ ? (*sage_)(x, graph_over(x), Activation::relu) : x;
  }

 private:
  Graph graph_over(const AnyTensor& map) const {
    if (const Knn* knn = std::get_if<Knn>(&graph_)) return detail::pixel_knn_graph(map, *knn, map.device());
    return Graph::grid(map.dim(1), map.dim(2), std::get<Grid>(graph_));
  }

  std::optional<ChannelAttention> attention_;
  Conv2d fuse_;
  std::optional<BatchNorm> norm_;
  std::optional<Sage> sage_;
  std::shared_ptr<const Block> block_;
  GraphKind graph_;
};

/// The depth head and the uncertainty head, run side by side as one pair of convolutions.
class DepthHeads {
 public:
  DepthHeads(const Scope& scope, Index inputs, Index hidden, bool uncertainty = true)
      : depth_(scope / "depth_head", inputs, hidden) {
    if (uncertainty) uncertainty_.emplace(scope / "uncertainty_head", inputs, hidden);
  }

  /// [batch, height, width, heads], at least float32, since 16 bits resolve metres too coarsely.
  AnyTensor operator()(const AnyTensor& x) const {
    if (!uncertainty_) return depth_.out(cast(depth_.conv(x, Activation::relu), depth_.out.weight.dtype()));
    const auto both = [](const AnyTensor& first, const AnyTensor& second) { return concat({first, second}, 0); };
    const AnyTensor hidden =
        conv2d(x, both(depth_.conv.weight, uncertainty_->conv.weight), both(depth_.conv.bias, uncertainty_->conv.bias),
               {.padding = 1, .activation = Activation::relu});
    const AnyTensor zeros = full_like(depth_.out.weight, 0);
    const AnyTensor block_diagonal =
        both(concat({depth_.out.weight, zeros}, 3), concat({zeros, uncertainty_->out.weight}, 3));
    return conv2d(cast(hidden, block_diagonal.dtype()), block_diagonal, both(depth_.out.bias, uncertainty_->out.bias));
  }

 private:
  struct Head {
    Conv2d conv, out;

    Head(const Scope& scope, Index inputs, Index hidden)
        : conv(scope / "conv", inputs, hidden, {.size = 3, .padding = 1}), out(scope.widened() / "out", hidden, 1) {}
  };

  Head depth_;
  std::optional<Head> uncertainty_;
};

/// GraphDepth (Narayan, arXiv:2605.10251), with its precision chosen at run time.
class AnyGraphDepth : public Module {
 public:
  explicit AnyGraphDepth(const GraphDepthConfig& config, const ModuleOptions& options = {})
      : AnyGraphDepth(Module(options), config) {}
  /// As a submodule of your own network.
  AnyGraphDepth(const Scope& place, const GraphDepthConfig& config) : AnyGraphDepth(Module(place), config) {}

  const GraphDepthConfig& config() const { return config_; }

  /// The encoder's maps, at 1/4 to 1/32 of the image's size.
  std::array<AnyTensor, 4> encode(const AnyTensor& image) const { return encoder_(image, unknown_cameras(image)).maps; }

  /// The decoder's maps, at 1/32 to 1/4 of the image's size.
  std::array<AnyTensor, 4> features(const AnyTensor& image) const { return decode(encode(as_input(image))); }

  /// The prediction at `size`, from the decoder's last map.
  DepthPrediction<AnyTensor> apply_heads(const AnyTensor& map, Size size) const {
    const AnyTensor x = heads_(map);
    const AnyTensor depth = sigmoid(slice(x, 3, 0, 1), config_.min_depth, config_.max_depth);
    const AnyTensor log_scale = config_.uncertainty
                                    ? clamp(slice(x, 3, 1, 2), -10, 10)
                                    : affine(depth.detach(), 0, std::numeric_limits<double>::quiet_NaN());
    return {resize(depth, size.height, size.width), resize(log_scale, size.height, size.width)};
  }

  /// `image` is [batch, height, width, 3], of any size and floating type, scaled by `imagenet_colours`.
  DepthPrediction<AnyTensor> operator()(const AnyTensor& image) const {
    require(!metric_heads_, "a camera-aware model needs its images' cameras: call predict_metric, or use a Predictor");
    const AnyTensor map = features(image).back();
    return apply_heads(map, {image.dim(1), image.dim(2)});
  }

  /// For a camera-aware model. `cameras` holds each image's `CameraEncoding`.
  [[gnu::cold]] MetricPrediction predict_metric(const AnyTensor& image, const AnyTensor& cameras) const {
    const AnyTensor input = as_input(image);
    require(cameras.shape() == Shape{image.dim(0), 1, 1, CameraEncoding::size},
            "GraphDepth: wants cameras [batch, 1, 1, 6] but got ", cameras.shape());
    const MetricHeads& heads = metric_heads();
    const AnyTensor wide_cameras = cast(cameras, acc_type(dtype()));
    Encoded encoded = encoder_(input, wide_cameras);
    const AnyTensor map = decode(std::move(encoded.maps)).back();
    return heads(heads_(map), map, encoded.summary, input, wide_cameras);
  }

  /// Stands in for `cameras` where only the work counts, not the metres. Undefined unless the model is camera-aware.
  AnyTensor unknown_cameras(const AnyTensor& image) const {
    if (!metric_heads_) return {};
    return AnyTensor::full({image.dim(0), 1, 1, CameraEncoding::size}, 0, device(), acc_type(dtype()));
  }

  /// Metres within the model's range, and their uncertainty, as if no pixel were sky.
  [[gnu::cold]] DepthPrediction<AnyTensor> to_metres(const MetricPrediction& prediction) const {
    const AnyTensor log_depth = clamp(prediction.log_depth, std::log(config_.min_depth), std::log(config_.max_depth));
    return {exp(log_depth), log_depth + metric_heads().log_relative_error(prediction)};
  }

 private:
  AnyGraphDepth(const Module& base, const GraphDepthConfig& config)
      : Module(base),
        config_(checked(config)),
        encoder_(spec().make(scope("encoder"), config.camera_aware)),
        decoder_(make_decoder()),
        heads_(scope(), spec().decoder.back(), spec().head, config.uncertainty) {
    if (config.camera_aware) metric_heads_.emplace(scope(), spec().decoder.back(), spec().summary_channels);
  }

  const MetricHeads& metric_heads() const {
    if (!metric_heads_) fail("this model is not camera-aware");
    return *metric_heads_;
  }

  AnyTensor as_input(const AnyTensor& image) const {
    require(image.rank() == 4 && image.dim(3) == 3 && is_floating(image.dtype()),
            "GraphDepth: wants a floating image [batch, height, width, 3] but got ", image.dtype(), " ", image.shape());
    return cast(image, dtype());
  }

  std::array<AnyTensor, 4> decode(std::array<AnyTensor, 4> skips) const {
    std::array<AnyTensor, 4> maps;
    for (std::size_t scale = 0; scale < maps.size(); ++scale)
      maps[scale] = decoder_[scale](scale > 0 ? maps[scale - 1] : AnyTensor(), std::exchange(skips[3 - scale], {}));
    return maps;
  }

  static GraphDepthConfig checked(const GraphDepthConfig& config) {
    require(config.min_depth >= 0 && config.min_depth < config.max_depth && is_finite(config.max_depth),
            "GraphDepth: the depth range must rise from zero or more, but is ", config.min_depth, " to ",
            config.max_depth);
    require(config.sage_scales >= 0 && config.sage_scales <= 4, "GraphDepth: sage_scales must be from 0 to 4, not ",
            config.sage_scales);
    require(!config.camera_aware ||
                (spec_of(config.encoder).summary_channels > 0 && config.uncertainty && config.min_depth > 0),
            "GraphDepth: a camera-aware model needs the encoder dinov2-small, its uncertainty, and a range that starts "
            "above zero");
    return config;
  }

  const EncoderSpec& spec() const { return spec_of(config_.encoder); }

  std::vector<DecoderStage> make_decoder() const {
    std::vector<DecoderStage> stages;
    for (Index scale = 0; scale < 4; ++scale) {
      const Index inputs = spec().channels[3 - scale] + (scale > 0 ? spec().decoder[scale - 1] : 0);
      stages.emplace_back(scale == 0 ? scope("bottleneck") : scope("decoder") / (scale - 1), config_, scale, inputs,
                          spec().decoder[scale]);
    }
    return stages;
  }

  GraphDepthConfig config_;
  EncoderFunction encoder_;
  std::vector<DecoderStage> decoder_;
  DepthHeads heads_;
  std::optional<MetricHeads> metric_heads_;
};

/// GraphDepth with activations of type `T`. A 16-bit model keeps float32 master weights.
template <Floating T>
class GraphDepth : public AnyGraphDepth {
 public:
  explicit GraphDepth(const GraphDepthConfig& config = {}, const Device& device = cpu_device(), std::uint64_t seed = 0)
      : AnyGraphDepth(config, {device, dtype_of<T>, seed}) {}

  DepthPrediction<Tensor<AccType<T>>> operator()(const AnyTensor& image) const {
    const auto [depth, log_scale] = AnyGraphDepth::operator()(image);
    return {Tensor<AccType<T>>(depth), Tensor<AccType<T>>(log_scale)};
  }
};

}  // namespace graphdepth
