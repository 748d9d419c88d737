#pragma once

#include <utility>
#include <vector>

#include "graphdepth/optim/optimizer.hpp"

namespace graphdepth {

struct SGDOptions {
  Schedule learning_rate = 1e-3;
  double momentum = 0, weight_decay = 0;
  bool nesterov = false;
  double max_gradient_norm = 0;  ///< Clips the norm of all gradients together; 0 does not clip.
};

/// As PyTorch's: velocity = momentum * velocity + gradient, and weight -= rate * velocity.
class SGD : public Optimizer {
 public:
  explicit SGD(std::vector<Parameter> parameters, const SGDOptions& options = {})
      : Optimizer(std::move(parameters), {.learning_rate = options.learning_rate,
                                          .beta1 = options.momentum,
                                          .weight_decay = options.weight_decay,
                                          .max_gradient_norm = options.max_gradient_norm,
                                          .rule = options.nesterov ? UpdateRule::nesterov : UpdateRule::momentum}) {
    require(options.momentum > 0 || (options.momentum == 0 && !options.nesterov),
            "optimizer: the momentum must not be negative, and Nesterov's must be positive");
  }
};

}  // namespace graphdepth
