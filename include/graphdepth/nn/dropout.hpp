#pragma once

#include "graphdepth/nn/module.hpp"
#include "graphdepth/tensor/elementwise.hpp"

namespace graphdepth {

/// In training, zeroes each element with `probability` and scales up the rest. The draws follow from the module's seed
/// and the layer's name, and are the same on every device. `Module::generators` has their state, for checkpoints.
class Dropout {
 public:
  Dropout(const Scope& scope, double probability) : scope_(scope), probability_(probability) {
    require(probability >= 0 && probability < 1, "dropout: the probability must be in [0, 1), not ", probability);
    state_ = scope.generator_state();
  }

  template <TensorLike X>
  X operator()(const X& x) const {
    detail::check_types("dropout", x);
    if (!scope_.in_training_mode() || probability_ == 0) return x;
    // The gradient draws the mask again, which is cheaper than keeping it.
    const View before = needs_gradient(x) ? detail::copied(state_.view(), DType::int64) : View();
    return record(X(masked(x.view(), state_.view(), probability_)), {x},
                  [before, probability = probability_](const X& dy) { return masked(dy.view(), before, probability); });
  }

 private:
  static View masked(const View& x, const View& state, double probability) {
    View y = detail::output_like(x);
    detail::launch(op::DropoutMask{state, y, probability, detail::contiguous(x)});
    return y;
  }

  Scope scope_;
  double probability_;
  AnyTensor state_;
};

}  // namespace graphdepth
