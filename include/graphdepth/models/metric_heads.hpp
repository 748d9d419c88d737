#pragma once

#include "graphdepth/models/ray_embedding.hpp"
#include "graphdepth/nn/convex_upsampling.hpp"

namespace graphdepth {

/// What a camera-aware model predicts, never in 16 bits. Errors are expected absolute errors of log depth.
struct MetricPrediction {
  AnyTensor log_depth;        ///< [batch, height, width, 1], not limited to the model's range
  AnyTensor log_shape_error;  ///< The same shape: the error that is left once the image's scale is right.
  AnyTensor log_scale_error;  ///< [batch, 1, 1, 1]: the error of that scale.
  AnyTensor sky_logit;        ///< As `log_depth`.
};

/// Adds an overall scale, its uncertainty, sky and edge-aware upsampling to the depth and uncertainty heads.
class MetricHeads {
 public:
  /// Geometry says 1. A network also knows how large things look, and with 1 it errs more on unusual lenses.
  static constexpr double focal_exponent = 0.6;

  [[gnu::cold]] MetricHeads(const Scope& scope, Index channels, Index summary_channels)
      : sky_weight_(scope.constant("sky_head.weight", {1, 3 * 3 * channels}, 0)),
        sky_bias_(scope.constant("sky_head.bias", {1}, -3)),
        hidden_(scope.widened() / "scale_head.hidden", summary_channels + 2, hidden_channels),
        out_weight_(scope.widened().constant("scale_head.out.weight", {2, hidden_channels}, 0)),
        log_uncertainty_factor_(scope.statistic("log_uncertainty_factor", {1}, 0)),
        upsampling_(scope / "upsampling", channels) {}

  /// `local` holds the two heads' outputs for `features`, and `summary` is the encoder's [batch, 1, 1, channels].
  [[gnu::cold]] MetricPrediction operator()(const AnyTensor& local, const AnyTensor& features, const AnyTensor& summary,
                                            const AnyTensor& image, const AnyTensor& cameras) const {
    const DType type = local.dtype();
    const AnyTensor lens = slice(cameras, 3, CameraEncoding::log_focal, CameraEncoding::size);
    const AnyTensor global = linear(gelu(hidden_(concat({cast(summary, type), lens}, 3))), out_weight_);
    const AnyTensor log_scale =
        slice(global, 3, 0, 1) + focal_exponent * CameraEncoding::get(cameras, CameraEncoding::log_focal);
    const AnyTensor sky = conv2d(features, reshape(sky_weight_, {1, 3, 3, -1}), sky_bias_, {.padding = 1});

    const auto resized = [](const AnyTensor& x, Index height, Index width) {
      return x.dim(1) == height && x.dim(2) == width ? x : resize(x, height, width);
    };
    const std::vector<AnyTensor> fine =
        upsampling_(concat({slice(local, 3, 0, 1) + log_scale, cast(sky, type)}, 3), features,
                    resized(image, ConvexUpsampling::factor * local.dim(1), ConvexUpsampling::factor * local.dim(2)));
    const auto as_image = [&](const AnyTensor& x) { return resized(x, image.dim(1), image.dim(2)); };
    return {.log_depth = as_image(fine[0]),
            .log_shape_error = as_image(clamp(slice(local, 3, 1, 2), -7, 1)),
            .log_scale_error = clamp(slice(global, 3, 1, 2) + starting_log_scale_error, -7, 1),
            .sky_logit = as_image(fine[1])};
  }

  /// The log of the expected error over the depth, calibrated. The two errors are taken to be independent.
  [[gnu::cold]] AnyTensor log_relative_error(const MetricPrediction& prediction) const {
    const AnyTensor error = sqrt(exp(2 * prediction.log_shape_error) + exp(2 * prediction.log_scale_error));
    return log(exp(error) - 1) + log_uncertainty_factor_;
  }

 private:
  static constexpr Index hidden_channels = 128;
  static constexpr double starting_log_scale_error = -1.5;

  AnyTensor sky_weight_, sky_bias_;
  Linear hidden_;
  AnyTensor out_weight_, log_uncertainty_factor_;
  ConvexUpsampling upsampling_;
};

}  // namespace graphdepth
