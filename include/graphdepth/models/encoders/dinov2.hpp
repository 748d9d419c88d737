#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "graphdepth/models/encoders/spec.hpp"
#include "graphdepth/models/ray_embedding.hpp"
#include "graphdepth/nn/bicubic.hpp"
#include "graphdepth/nn/norm.hpp"
#include "graphdepth/nn/resize.hpp"
#include "graphdepth/nn/transformer.hpp"
#include "graphdepth/tensor/elementwise.hpp"
#include "graphdepth/tensor/layout.hpp"
#include "graphdepth/tensor/reductions.hpp"

namespace graphdepth {

/// DINOv2-small (Oquab et al., 2023), with the names in its publisher's file.
class Dinov2 {
 public:
  static constexpr Index patch = 14, width = 384, depth = 12;

  explicit Dinov2(const Scope& scope)
      : embed_(scope / "embeddings.patch_embeddings.projection", 3, width, {.size = patch, .stride = patch}),
        class_token_(scope.constant("embeddings.cls_token", {1, 1, width}, 0)),
        positions_(scope.statistic("embeddings.position_embeddings", {1, 1 + trained_side * trained_side, width}, 0)),
        norm_(scope / "layernorm", width, 1e-6) {
    for (Index i = 0; i < depth; ++i) blocks_.emplace_back(scope / "encoder.layer" / i, width, 6);
  }

  /// The patches after every third block, as maps. An image is first resized to the nearest whole number of patches.
  std::array<AnyTensor, 4> operator()(const AnyTensor& image) const { return encode(image).maps; }

  /// With `rays`, the patches get their embedding halfway up, so the first half can stay frozen. The summary is the
  /// class token and the mean patch.
  Encoded encode(const AnyTensor& image, const RayEmbedding* rays = nullptr, const AnyTensor& cameras = {}) const {
    const auto patches_in = [](Index side) { return std::max<Index>(1, (side + patch / 2) / patch); };
    const Shape map{image.dim(0), patches_in(image.dim(1)), patches_in(image.dim(2)), width};
    const bool fits = image.dim(1) == map[1] * patch && image.dim(2) == map[2] * patch;
    AnyTensor x = tokens(embed_(fits ? image : resize(image, map[1] * patch, map[2] * patch)));
    std::array<AnyTensor, 4> taps;
    for (std::size_t i = 0; i < blocks_.size(); ++i) {
      if (i == depth / 2 && rays != nullptr) {
        const AnyTensor embedded = reshape((*rays)(cameras, map[1], map[2]), {map[0], -1, width});
        x = x + concat({full_like(slice(embedded, 1, 0, 1), 0), embedded}, 1);
      }
      x = blocks_[i](x);
      if (i % 3 == 2) taps[i / 3] = reshape(norm_(slice(x, 1, 1, x.dim(1))), map);
    }
    if (rays == nullptr) return {taps};
    const AnyTensor class_token = reshape(norm_(slice(x, 1, 0, 1)), {map[0], 1, 1, width});
    return {taps, concat({class_token, mean(taps[3], {1, 2}, true)}, 3)};
  }

 private:
  static constexpr Index trained_side = 37;

  AnyTensor tokens(const AnyTensor& patches) const {
    const auto as_weights = [&](const View& values) { return cast(AnyTensor(values), patches.dtype()); };
    const View& all = positions_.view();
    const View grid = all.sliced(1, 1, all.dim(1)).reshaped({trained_side, trained_side, width});
    const AnyTensor placed = patches + as_weights(resize_positions_(grid, patches.dim(1), patches.dim(2)));
    const AnyTensor first = broadcast_to(class_token_ + as_weights(all.sliced(1, 0, 1)), {patches.dim(0), 1, width});
    return concat({first, reshape(placed, {patches.dim(0), -1, width})}, 1);
  }

  Conv2d embed_;
  AnyTensor class_token_, positions_;
  LayerNorm norm_;
  std::vector<TransformerBlock> blocks_;
  detail::BicubicResize resize_positions_;
};

/// DINOv2's patches as four maps with ResNet-18's widths and sizes.
class Dinov2Encoder {
 public:
  Dinov2Encoder(const Scope& scope, bool camera_aware)
      : transformer_(scope / "vit"),
        edges_(scope / "edges.0", 3, 32, {.size = 3, .stride = 2, .padding = 1}),
        coarser_edges_(scope / "edges.2", 32, 64, {.size = 3, .stride = 2, .padding = 1}) {
    for (Index i = 0; i < 4; ++i) projections_.emplace_back(scope / "project" / i, Dinov2::width, Index{64} << i);
    if (camera_aware) rays_.emplace(scope / "rays", Dinov2::width);
  }

  Encoded operator()(const AnyTensor& image, const AnyTensor& cameras) const {
    auto [maps, summary] = transformer_.encode(image, rays_ ? &*rays_ : nullptr, cameras);
    for (std::size_t i = 0; i < maps.size(); ++i)
      maps[i] = resize(projections_[i](maps[i]), ceil_div(image.dim(1), 4 << i), ceil_div(image.dim(2), 4 << i));
    // Patches are too coarse to place an edge, so the finest map also looks at the pixels.
    maps[0] = maps[0] + coarser_edges_(edges_(image, Activation::relu));
    return {maps, summary};
  }

 private:
  Dinov2 transformer_;
  Conv2d edges_, coarser_edges_;
  std::vector<Conv2d> projections_;
  std::optional<RayEmbedding> rays_;
};

inline constexpr EncoderSpec dinov2_small_spec{
    .name = "dinov2-small",
    .make = [](const Scope& scope, bool camera_aware) -> EncoderFunction { return Dinov2Encoder(scope, camera_aware); },
    .channels = {64, 128, 256, 512},
    .decoder = {256, 128, 64, 32},
    .head = 32,
    // The features are normalised already, and batch statistics would hide each image's scale.
    .decoder_batch_norm = false,
    .pretrained = "encoder.vit",
    .ignored_keys = "embeddings.mask_token",
    // A ResNet's rates would undo the pretraining, above all in the early blocks.
    .learning_rate = 2e-4,
    .encoder_lr_scale = 0.15,
    .layer_decay = {0.8, Dinov2::depth, "encoder.layer.", "embeddings."},
    .uploads_constants = true,
    .summary_channels = 2 * Dinov2::width};

}  // namespace graphdepth
