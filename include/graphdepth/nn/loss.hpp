#pragma once

#include <cstdint>

#include "graphdepth/tensor/axes.hpp"
#include "graphdepth/tensor/masks.hpp"
#include "graphdepth/tensor/softmax.hpp"

/// PyTorch's losses, with the classes along the last axis. 16-bit inputs are computed in float32.
namespace graphdepth {

enum class LossReduction : std::uint8_t { mean, sum, none };

struct CrossEntropyOptions {
  AnyTensor weight{};  ///< For each class. A mean divides by the sum of the targets' weights.
  Index ignore_index = -100;
  LossReduction reduction = LossReduction::mean;
  double label_smoothing = 0;
};

struct BinaryCrossEntropyOptions {
  AnyTensor weight{};  ///< For each element; it broadcasts.
  LossReduction reduction = LossReduction::mean;
  AnyTensor pos_weight{};  ///< For the positive term, with logits; it broadcasts.
};

namespace detail {

inline AnyTensor widened(const char* name, const AnyTensor& x) {
  check_types(name, x);
  return cast(x, acc_type(x.dtype()));
}

inline AnyTensor reduced(const AnyTensor& losses, LossReduction reduction) {
  return reduction == LossReduction::none ? losses : reduction == LossReduction::sum ? sum(losses) : mean(losses);
}

inline AnyTensor target_like(const char* name, const AnyTensor& input, const AnyTensor& target) {
  require(target.shape() == input.shape(), name, ": an input of shape ", input.shape(), " got a target of shape ",
          target.shape());
  return cast(target, input.dtype());
}

inline AnyTensor class_loss(const char* name, const AnyTensor& log_probabilities, const AnyTensor& target,
                            const CrossEntropyOptions& options) {
  const Index classes = log_probabilities.dim(-1);
  const double smoothing = options.label_smoothing;
  require(smoothing >= 0 && smoothing <= 1, name, ": label_smoothing must be from 0 to 1, not ", smoothing);
  const bool is_weighted = options.weight.defined();
  require(!is_weighted || options.weight.shape() == Shape{classes}, name, ": wants one weight for each of ", classes,
          " classes");
  const AnyTensor weight = is_weighted ? cast(options.weight, log_probabilities.dtype()) : AnyTensor();
  const AnyTensor terms = is_weighted ? log_probabilities * weight : log_probabilities;
  if (is_floating(target.dtype())) {
    const AnyTensor shares = affine(target_like(name, terms, target), smoothing - 1, -smoothing / double(classes));
    return reduced(sum(terms * shares, -1), options.reduction);
  }
  require(target.shape() == without_axis(terms.shape(), -1), name, ": scores of shape ", terms.shape(),
          ", with the classes last, got targets of shape ", target.shape());
  const AnyTensor labels(indices_of(name, target));
  const AnyTensor is_counted = labels != double(options.ignore_index);
  const AnyTensor counted = cast(is_counted, terms.dtype());
  const AnyTensor picks = labels * is_counted;
  AnyTensor scores = squeeze(graphdepth::gather(terms, -1, unsqueeze(picks, -1)), -1);
  if (smoothing > 0) scores = scores * (1 - smoothing) + mean(terms, -1) * smoothing;
  const AnyTensor losses = where(counted, -scores, 0);
  if (options.reduction != LossReduction::mean) return reduced(losses, options.reduction);
  return sum(losses) / sum(is_weighted ? index_select(weight, 0, flatten(picks)) * flatten(counted) : counted);
}

inline AnyTensor weighted(const AnyTensor& losses, const AnyTensor& weight) {
  return weight.defined() ? losses * broadcast_to(cast(weight, losses.dtype()), losses.shape()) : losses;
}

/// As in PyTorch, the logarithms stop at -100 and the gradient's denominator at 1e-12, so that 0 and 1 stay finite.
inline AnyTensor bernoulli_loss(const AnyTensor& probability, const AnyTensor& target) {
  const AnyTensor p = probability.detach();
  const AnyTensor t = target.detach();
  const AnyTensor log_no = clamp(log(1 - p), -100, 0);
  const AnyTensor log_yes = clamp(log(p), -100, 0);
  return record((t - 1) * log_no - t * log_yes, {probability, target}, [=](const AnyTensor& dy, Gradients& inputs) {
    if (inputs.wants(0)) inputs.add(0, dy * (p - t) / clamp(p * (1 - p), 1e-12, 1));
    if (inputs.wants(1)) inputs.add(1, dy * (log_no - log_yes));
  });
}

}  // namespace detail

/// `log_probabilities` is [..., classes], and `target` holds a class for each of [...].
template <TensorLike X>
X nll_loss(const X& log_probabilities, const AnyTensor& target, const CrossEntropyOptions& options = {}) {
  return X(cast(detail::class_loss("nll_loss", detail::widened("nll_loss", log_probabilities), target, options),
                log_probabilities.dtype()));
}

/// `logits` is [..., classes]. `target` holds a class for each of [...], or else probabilities of the logits' shape.
template <TensorLike X>
X cross_entropy(const X& logits, const AnyTensor& target, const CrossEntropyOptions& options = {}) {
  const AnyTensor log_probabilities = log_softmax(detail::widened("cross_entropy", logits));
  return X(cast(detail::class_loss("cross_entropy", log_probabilities, target, options), logits.dtype()));
}

/// A probability outside [0, 1] gives NaN.
template <TensorLike X>
X binary_cross_entropy(const X& probabilities, const AnyTensor& target, const BinaryCrossEntropyOptions& options = {}) {
  using namespace detail;
  require(!options.pos_weight.defined(), "binary_cross_entropy: pos_weight is for binary_cross_entropy_with_logits");
  const AnyTensor p = widened("binary_cross_entropy", probabilities);
  const AnyTensor losses = weighted(bernoulli_loss(p, target_like("binary_cross_entropy", p, target)), options.weight);
  return X(cast(reduced(losses, options.reduction), probabilities.dtype()));
}

template <TensorLike X>
X binary_cross_entropy_with_logits(const X& logits, const AnyTensor& target,
                                   const BinaryCrossEntropyOptions& options = {}) {
  using namespace detail;
  const AnyTensor x = widened("binary_cross_entropy_with_logits", logits);
  const AnyTensor t = target_like("binary_cross_entropy_with_logits", x, target);
  const AnyTensor losses = options.pos_weight.defined()
                               ? (1 - t) * softplus(x) + weighted(t, options.pos_weight) * softplus(-x)
                               : softplus(x) - t * x;
  return X(cast(reduced(weighted(losses, options.weight), options.reduction), logits.dtype()));
}

template <TensorLike X>
X mse_loss(const X& input, const AnyTensor& target, LossReduction reduction = LossReduction::mean) {
  using namespace detail;
  const AnyTensor x = widened("mse_loss", input);
  return X(cast(reduced(pow(x - target_like("mse_loss", x, target), 2), reduction), input.dtype()));
}

template <TensorLike X>
X l1_loss(const X& input, const AnyTensor& target, LossReduction reduction = LossReduction::mean) {
  using namespace detail;
  const AnyTensor x = widened("l1_loss", input);
  return X(cast(reduced(abs(x - target_like("l1_loss", x, target)), reduction), input.dtype()));
}

}  // namespace graphdepth
