#pragma once

#include <limits>

#include "graphdepth/models/graphdepth.hpp"

namespace graphdepth {

using RegressionLossWeights = op::RegressionLossWeights;

/// Without the uncertainty head the loss drops its third term.
inline RegressionLossWeights loss_weights_for(const GraphDepthConfig& config) {
  return config.uncertainty ? RegressionLossWeights{} : RegressionLossWeights{.uncertainty = 0};
}

/// A loss before its division by the number of valid pixels, for steps that span several batches.
template <TensorLike X>
struct SummedLoss {
  X total, valid;
};

/// `target` is in metres and has the prediction's shape. Its zero, negative and non-finite pixels are left out.
template <TensorLike X>
SummedLoss<X> summed_graphdepth_loss(const DepthPrediction<X>& prediction, const AnyTensor& target,
                                     const RegressionLossWeights& weights = {}) {
  using namespace detail;
  const Shape& shape = prediction.depth.shape();
  check_map("graphdepth_loss", prediction.depth);
  check_types("graphdepth_loss", prediction.depth, prediction.log_scale);
  require(shape[3] == 1 && prediction.log_scale.shape() == shape && target.shape() == shape,
          "graphdepth_loss: wants three maps of one shape [batch, height, width, 1] but got ", shape, ", ",
          prediction.log_scale.shape(), " and the target ", target.shape());
  const DType type = prediction.depth.dtype();
  require(type == acc_type(type), "graphdepth_loss: wants a float32 or float64 prediction but got ", type);
  const View depth = contiguous(prediction.depth.view());
  // A model with no uncertainty gives NaN, which a weight of zero would not cancel.
  const View log_scale = weights.uncertainty == 0 ? zeros_like(depth, shape) : contiguous(prediction.log_scale.view());
  const View truth = contiguous(cast(target.detach(), type).view());
  const View total = output_like(depth, {});
  const View valid = output_like(depth, {});
  launch(op::RegressionLoss{depth, log_scale, truth, total, valid, weights});
  const auto backward = [depth, log_scale, truth, weights](const X& dtotal, Gradients& inputs) {
    const op::RegressionLossGradient call{dtotal.view(),      depth,  log_scale, truth, output_like(depth),
                                          output_like(depth), weights};
    launch(call);
    inputs.add(0, call.dprediction);
    inputs.add(1, call.dlog_scale);
  };
  return {record(X(total), {prediction.depth, prediction.log_scale}, backward), X(valid)};
}

/// The paper's loss, per valid pixel: 0.85 absolute error + 0.15 its gradient + 0.5 a Laplace likelihood. With no
/// valid pixel it is zero.
template <TensorLike X>
X graphdepth_loss(const DepthPrediction<X>& prediction, const AnyTensor& target,
                  const RegressionLossWeights& weights = {}) {
  const auto [total, valid] = summed_graphdepth_loss(prediction, target, weights);
  return total / clamp(valid, 1, std::numeric_limits<float>::max());
}

}  // namespace graphdepth
