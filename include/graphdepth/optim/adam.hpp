#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "graphdepth/optim/optimizer.hpp"

namespace graphdepth {

struct AdamOptions {
  Schedule learning_rate = 1e-3;
  double beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8;
  std::optional<double> weight_decay{};  ///< Unless given, 0 for Adam and 0.01 for AdamW.
  double max_gradient_norm = 0;          ///< Clips the norm of all gradients together; 0 does not clip.
};

/// Kingma and Ba, 2015.
class Adam : public Optimizer {
 public:
  explicit Adam(std::vector<Parameter> parameters, const AdamOptions& options = {})
      : Adam(std::move(parameters), options, false) {}

 protected:
  Adam(std::vector<Parameter> parameters, const AdamOptions& options, bool decoupled)
      : Optimizer(std::move(parameters), {.learning_rate = options.learning_rate,
                                          .beta1 = options.beta1,
                                          .beta2 = options.beta2,
                                          .epsilon = options.epsilon,
                                          .weight_decay = options.weight_decay.value_or(decoupled ? 0.01 : 0),
                                          .decoupled_decay = decoupled,
                                          .max_gradient_norm = options.max_gradient_norm}) {
    require(options.epsilon > 0 && std::min(options.beta1, options.beta2) >= 0 &&
                std::max(options.beta1, options.beta2) < 1,
            "optimizer: the betas must be in [0, 1), and epsilon positive");
  }
};

/// Adam whose weight decay shrinks the weights directly (Loshchilov and Hutter, 2019).
class AdamW : public Adam {
 public:
  explicit AdamW(std::vector<Parameter> parameters, const AdamOptions& options = {})
      : Adam(std::move(parameters), options, true) {}
};

}  // namespace graphdepth
