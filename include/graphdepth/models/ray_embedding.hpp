#pragma once

#include <array>
#include <cmath>

#include "graphdepth/nn/linear.hpp"
#include "graphdepth/nn/resize.hpp"
#include "graphdepth/tensor/elementwise.hpp"
#include "graphdepth/tensor/layout.hpp"
#include "graphdepth/vision/camera.hpp"

namespace graphdepth {

/// A pinhole camera as a network sees it, whatever the image's resolution. A batch is [batch, 1, 1, size].
struct CameraEncoding {
  enum Field : std::uint8_t {
    left,       ///< x / z of the rays at the image's left edge
    width,      ///< and how much it grows to the right edge
    top,        ///< y / z at the top edge
    height,     ///< and its growth
    log_focal,  ///< of the focal length over the root of the image's area
    is_known,   ///< 0 if the camera is only assumed
    size
  };

  /// `camera` needs a focal length.
  static std::array<float, size> of(const Camera& camera, bool known) {
    const double fx = camera.focal.value_or(0);
    const double fy = fx * camera.aspect_ratio;
    return {float(-camera.centre().x / fx),
            float(double(camera.picture.width) / fx),
            float(-camera.centre().y / fy),
            float(double(camera.picture.height) / fy),
            float(std::log(fx * fy / camera.picture.area()) / 2),
            float(known)};
  }

  static AnyTensor get(const AnyTensor& cameras, Field field) { return slice(cameras, 3, field, field + 1); }
};

/// Embeds each patch's ray. It starts at zero, so a pretrained encoder is not disturbed.
class RayEmbedding {
 public:
  [[gnu::cold]] RayEmbedding(const Scope& scope, Index channels)
      : hidden_(scope / "hidden", 5, hidden_channels),
        weight_(scope.constant("out.weight", {channels, hidden_channels}, 0)),
        ramp_(Tensor<float>::generate(
            {1, 1, ramp_length, 1}, [](Index i) { return (float(i) + 0.5F) / ramp_length; }, scope.device())) {}

  /// [batch, rows, columns, channels]
  [[gnu::cold]] AnyTensor operator()(const AnyTensor& cameras, Index rows, Index columns) const {
    using enum CameraEncoding::Field;
    const auto field = [&](CameraEncoding::Field which) { return CameraEncoding::get(cameras, which); };
    const auto centres = [&](Index count) { return cast(resize(ramp_, 1, count), cameras.dtype()); };
    const AnyTensor x = field(left) + field(width) * centres(columns);
    const AnyTensor y = field(top) + field(height) * reshape(centres(rows), {1, rows, 1, 1});
    std::vector features{x, y, x * x + y * y, field(log_focal), field(is_known)};
    for (AnyTensor& feature : features) feature = broadcast_to(feature, {cameras.dim(0), rows, columns, 1});
    return linear(hidden_(cast(concat(features, 3), weight_.dtype()), Activation::relu), weight_);
  }

 private:
  static constexpr Index hidden_channels = 64, ramp_length = 1024;

  Linear hidden_;
  AnyTensor weight_;
  AnyTensor ramp_;  ///< Resizing it gives the patches' centres with no upload, which a CUDA graph could not hold.
};

}  // namespace graphdepth
