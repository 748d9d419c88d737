#pragma once

#include <cmath>
#include <cstdint>
#include <filesystem>
#include <optional>

#include "graphdepth/data/augmentation.hpp"
#include "graphdepth/io/model_description.hpp"
#include "graphdepth/optim/adam.hpp"

namespace graphdepth {

/// What decides the weights that training ends with. The defaults suit some hundreds of indoor frames.
struct Recipe {
  static constexpr Size default_input{240, 320};

  GraphDepthConfig model{};
  std::filesystem::path encoder_weights{};  ///< ImageNet weights; without them the encoder starts at random.
  LensRule lens = LensRule::aware;
  std::optional<Size> input{};  ///< Unless given, the area of `default_input` in the aspect of the data.
  DType precision = DType::float32;

  Index epochs = 10;
  std::optional<Index> steps{};  ///< In place of `epochs`.
  Index batch_size = 8;
  double learning_rate = 1e-3, encoder_learning_rate = 3e-4;
  double warm_up_share = 0.05;
  double weight_decay = 0.01;
  double max_gradient_norm = 1;
  Augmentation augmentation{};
  std::uint64_t seed = 0;

  AdamW optimizer_for(const Module& network, Index total_steps) const {
    require(is_finite(learning_rate + encoder_learning_rate) && learning_rate > 0 && encoder_learning_rate >= 0,
            "the learning rates must be positive, not ", learning_rate, " and ", encoder_learning_rate);
    const Schedule schedule = cosine(learning_rate, total_steps, std::llround(warm_up_share * double(total_steps)));
    AdamW optimizer(network.parameters(),
                    {.learning_rate = schedule, .weight_decay = weight_decay, .max_gradient_norm = max_gradient_norm});
    optimizer.scale_rate("encoder.", encoder_learning_rate / learning_rate);
    return optimizer;
  }

  /// What a resumed run must share with the one that stopped, beyond the model's own description.
  Metadata settings() const {
    const auto& [zoom, degrees, mirror, gamma, brightness, colour] = augmentation;
    return {{"precision", to_string(precision)},
            {"batch_size", text(batch_size)},
            {"learning_rate", detail::exact_text(learning_rate)},
            {"encoder_learning_rate", detail::exact_text(encoder_learning_rate)},
            {"warm_up_share", detail::exact_text(warm_up_share)},
            {"weight_decay", detail::exact_text(weight_decay)},
            {"max_gradient_norm", detail::exact_text(max_gradient_norm)},
            {"augmentation", text(zoom, " ", degrees, " ", int{mirror}, " ", gamma, " ", brightness, " ", colour)},
            {"seed", text(seed)}};
  }
};

}  // namespace graphdepth
