#pragma once

#include <vector>

#include "graphdepth/models/graphdepth.hpp"

namespace graphdepth {

/// Twice the multiply-adds in the convolutions and matrix products that one image's forward pass calls for. Nothing
/// is computed. The model must be in evaluation mode.
inline double count_flops(const AnyGraphDepth& model, Size input) {
  std::vector<detail::TracedCall> calls;
  const NoGradient inference;
  const detail::ScopedValue tracing(detail::thread_state.trace, &calls);
  const AnyTensor image(detail::output(model.device(), model.dtype(), {1, input.height, input.width, 3}));
  image.view().storage()->is_symbolic = true;
  if (model.config().camera_aware) {
    model.predict_metric(image, model.unknown_cameras(image));
  } else {
    model(image);
  }
  double flops = 0;
  for (const detail::TracedCall& call : calls) {
    if (const auto* conv = call.get_if<op::Conv2d>()) {
      flops += 2 * double(conv->y.rows()) * double(conv->weight.size());
    } else if (const auto* product = call.get_if<op::Matmul>()) {
      flops += 2 * double(product->y.size()) * double(product->a.dim(-1));
    } else if (const auto* attention = call.get_if<op::Attention>()) {
      flops += 4 * double(attention->query.size()) * double(attention->key.dim(1));
    }
  }
  return flops;
}

}  // namespace graphdepth
