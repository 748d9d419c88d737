#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <format>
#include <optional>

#include "graphdepth/data/sampler.hpp"
#include "graphdepth/data/stats.hpp"
#include "graphdepth/data/transforms/augmentation.hpp"
#include "graphdepth/models/model_description.hpp"
#include "graphdepth/optim/adam.hpp"
#include "graphdepth/train/fine_tuning.hpp"
#include "graphdepth/train/progress.hpp"
#include "graphdepth/train/step.hpp"

namespace graphdepth {

/// What decides the weights that training ends with. The defaults suit some hundreds of indoor frames.
struct Recipe {
  static constexpr Size default_input{240, 320};

  GraphDepthConfig model{};
  std::filesystem::path encoder_weights{};   ///< Pretrained weights; without them the encoder starts at random.
  std::filesystem::path starting_weights{};  ///< A whole model to fine-tune, in their place.
  LensRule lens = LensRule::aware;
  std::optional<Size> input{};  ///< Unless given, the area of `default_input` in the aspect of the data.
  DType precision = DType::float32;

  Index epochs = 10;
  std::optional<Index> steps{};                                ///< In place of `epochs`.
  Index batch_size = 8;                                        ///< Of one forward pass on one rank.
  Index accumulation_steps = 1;                                ///< Batches whose gradients add up to one step's.
  std::optional<double> learning_rate{}, encoder_lr_factor{};  ///< Unless given, those that suit the encoder.
  double warm_up_fraction = 0.05;
  double weight_decay = 0.01;
  double max_gradient_norm = 1;
  bool freeze_encoder = false, freeze_norms = false;
  double ema_decay = 0;  ///< Above zero, the result is a moving average of the weights.
  Augmentation augmentation{};
  std::uint64_t seed = 0;
  LossKind loss = LossKind::paper;
  bool deepen = false;              ///< The weights to start from are those of the `shallower` ResNet.
  std::filesystem::path teacher{};  ///< A trained DINOv2 model, for `Distillation`.

  /// Save the model with the best validation AbsRel, not the newest. Unless given, only fine-tuning does.
  std::optional<bool> keep_best{};
  bool trust_depth = false;  ///< Fine-tune even on depth that is a unit's worth from the starting model's.

  Index frozen_blocks = 0;  ///< Of a transformer: its stem and this many blocks keep their weights.
  SizeMix sizes{1, 1, 1};   ///< For `LensRule::rays`.

  bool keeps_best() const { return keep_best.value_or(!starting_weights.empty()); }
  double peak_rate() const { return learning_rate.value_or(spec_of(model.encoder).learning_rate); }
  double encoder_lr_scale() const { return encoder_lr_factor.value_or(spec_of(model.encoder).encoder_lr_scale); }

  /// The defaults for going on from a model, whose lower rate keeps what it has learnt.
  static Recipe fine_tuning(const std::filesystem::path& weights, std::span<const BlockKind> blocks = {}) {
    Recipe recipe{.starting_weights = weights, .learning_rate = 1e-4};
    const Safetensors file = Safetensors::open(weights);
    if (!describes_itself(file)) return recipe;
    const auto [config, camera] = describe(file, blocks);
    recipe.model = config;
    recipe.lens = camera.rule;
    recipe.input = camera.input;
    return recipe;
  }

  Progress plan(Index samples, Index ranks) const {
    constexpr Index limit = Index{1} << 31;
    const Index length = steps.value_or(epochs);
    require(std::min({batch_size, accumulation_steps, length}) > 0 && length < limit &&
                double(batch_size) * double(accumulation_steps) < limit,
            "cannot train with ", accumulation_steps, " batches of ", batch_size, " a step for ", length,
            steps ? " steps" : " epochs");
    require(ema_decay >= 0 && ema_decay < 1, "the average's decay must be at least 0 and below 1, not ", ema_decay);
    require(
        encoder_weights.empty() || starting_weights.empty(),
        "start from a whole model (Recipe::starting_weights) or from an encoder (Recipe::encoder_weights), not both");
    require(!deepen || !encoder_weights.empty() || !starting_weights.empty(),
            "Recipe::deepen needs the shallower ResNet's Recipe::starting_weights or Recipe::encoder_weights");
    const Index per_step = batch_size * accumulation_steps * ranks;
    const Index per_epoch = ceil_div(samples, per_step);
    return {.steps = steps.value_or(epochs * per_epoch), .steps_per_epoch = per_epoch, .samples_per_step = per_step};
  }

  /// Of `starting_weights`, unless there are none or they are a bare `state_dict`.
  std::optional<ModelDescription> starting_description() const {
    if (starting_weights.empty()) return std::nullopt;
    const Safetensors file = Safetensors::open(starting_weights);
    if (!describes_itself(file)) return std::nullopt;
    return describe(file, {model.block, model.block != nullptr ? 1U : 0U});
  }

  /// The model to train, for the data's camera or else the starting model's. Unless the recipe changes the starting
  /// model's range, a longer lens keeps the longer reach that it had.
  ModelDescription description_for(const DatasetStats& stats) const {
    const Size size = input.value_or(Lens{.input = default_input}.input_size_for(stats.typical_size()));
    require(std::min(size.height, size.width) > 0 && std::max(size.height, size.width) <= Lens::max_side,
            "each side of the input must be from 1 to ", Lens::max_side, " pixels, not ", size.width, "x", size.height);
    ModelDescription description{model, stats.lens_for(size, lens)};
    if (model.block != nullptr) description.config.block_input = size;
    const std::optional<ModelDescription> start = starting_description();
    description.config.camera_aware = lens == LensRule::rays;
    require(description.config.camera_aware || !start || !start->config.camera_aware,
            "the starting model is camera-aware, so it keeps its lens rule (LensRule::rays)");
    if (lens == LensRule::rays) return camera_aware_description(description, start);
    if (!start) return description;
    const Lens trained = start->lens.with_input(size);
    if (lens == LensRule::aware && trained.takes_focal() && !description.lens.focal)
      description.lens.focal = trained.focal;
    if (model.max_depth == start->config.max_depth)
      description.config.max_depth = range_through_lens(model.max_depth, stats.depth_scale(trained));
    return description;
  }

  Schedule schedule(Index total_steps) const {
    require(warm_up_fraction >= 0 && warm_up_fraction <= 1, "the warm-up's fraction must be from 0 to 1, not ",
            warm_up_fraction);
    return cosine(peak_rate(), total_steps, std::llround(warm_up_fraction * double(total_steps)));
  }

  AdamW optimizer_for(const Module& network, Index total_steps, const Distillation* distillation = nullptr) const {
    require(is_finite(peak_rate() + encoder_lr_scale()) && peak_rate() > 0 && encoder_lr_scale() >= 0,
            "the learning rate and the encoder's scale must be positive, not ", peak_rate(), " and ",
            encoder_lr_scale());
    std::vector<Parameter> weights = network.parameters();
    if (distillation != nullptr)
      weights.insert(weights.end(), distillation->state().begin(), distillation->state().end());
    AdamW optimizer(
        std::move(weights),
        {.learning_rate = schedule(total_steps), .weight_decay = weight_decay, .max_gradient_norm = max_gradient_norm});
    if (!freeze_encoder) scale_encoder_rates(optimizer);
    if (lens == LensRule::rays) {  // These start from nothing.
      for (const char* part : {"encoder.rays.", "scale_head.", "sky_head.", "upsampling."})
        optimizer.scale_rate(part, 3);
    }
    return optimizer;
  }

  /// What a resumed run must have in common with the one that stopped, beyond the model's own description.
  Metadata settings() const {
    const auto& [zoom, degrees, mirror, gamma, brightness, colour, border_probability, vary_camera] = augmentation;
    Metadata all{{"precision", to_string(precision)},
                 {"batch_size", text(batch_size)},
                 {"learning_rate", detail::exact_text(peak_rate())},
                 {"encoder_rate_scale", detail::exact_text(encoder_lr_scale())},
                 {"loss", loss == LossKind::log ? "log" : "paper"},
                 {"warm_up_share", detail::exact_text(warm_up_fraction)},
                 {"weight_decay", detail::exact_text(weight_decay)},
                 {"max_gradient_norm", detail::exact_text(max_gradient_norm)},
                 {"freeze_encoder", freeze_encoder ? "true" : "false"},
                 {"freeze_norms", freeze_norms ? "true" : "false"},
                 {"average_decay", detail::exact_text(ema_decay)},
                 {"augmentation", std::format("zoom {:g}, turn {:g}{}, gamma {:g}, brightness {:g}, colour {:g}", zoom,
                                              degrees, mirror ? ", mirror" : "", gamma, brightness, colour)},
                 {"seed", text(seed)}};
    if (lens == LensRule::rays) all["sizes"] = std::format("{}{}", sizes, vary_camera ? "" : ", one camera");
    return all;
  }

  void freeze_parts(AnyGraphDepth& network) const {
    const EncoderSpec& spec = spec_of(model.encoder);
    const LayerDecay& layers = spec.layer_decay;
    require(frozen_blocks >= 0 && frozen_blocks <= layers.blocks, model.encoder, " has ", layers.blocks,
            " blocks to freeze, not ", frozen_blocks);
    network.freeze_norms(freeze_norms);
    if (freeze_encoder) network.freeze(spec.pretrained);
    const std::string_view stem = layers.stem_prefix;
    if (frozen_blocks > 0) network.freeze(text(spec.pretrained, ".", stem.substr(0, stem.size() - 1)));
    for (Index block = 0; block < frozen_blocks; ++block)
      network.freeze(text(spec.pretrained, ".", layers.block_prefix, block));
  }

 private:
  static ModelDescription camera_aware_description(ModelDescription description,
                                                   const std::optional<ModelDescription>& start) {
    GraphDepthConfig& config = description.config;
    if (config.min_depth == 0) config.min_depth = 0.1;
    if (!description.lens.focal && start) description.lens.focal = start->lens.with_input(description.lens.input).focal;
    require(description.lens.focal.has_value(),
            "a camera-aware model needs focal lengths to learn from (DataOptions::focal)");
    return description;
  }

  void scale_encoder_rates(Adam& optimizer) const {
    const std::string prefix = text(spec_of(model.encoder).pretrained, ".");
    optimizer.scale_rate(prefix, encoder_lr_scale());
    const LayerDecay& decay = spec_of(model.encoder).layer_decay;
    double scale = 1;
    for (Index block = decay.blocks - 1; block >= frozen_blocks; --block, scale *= decay.factor)
      optimizer.scale_rate(text(prefix, decay.block_prefix, block, "."), scale);
    if (frozen_blocks == 0) optimizer.scale_rate(prefix + decay.stem_prefix, scale);
  }
};

}  // namespace graphdepth
