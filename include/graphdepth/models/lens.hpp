#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "graphdepth/core/config.hpp"
#include "graphdepth/core/error.hpp"
#include "graphdepth/core/scalar.hpp"
#include "graphdepth/vision/geometry.hpp"

namespace graphdepth {

/// How a picture becomes a network's input, and how the answer becomes metres.
enum class LensRule : std::uint8_t {
  aware,  ///< Keeps the aspect, and scales the answer by the picture's focal length over the trained one.
  plain,  ///< Stretches to the input size, and takes the answer as metres, as the paper does.
};

/// The camera that a model was trained for.
struct Lens {
  /// A sliver of a picture is squeezed to this aspect, which bounds the work that one picture can ask for.
  static constexpr double max_aspect = 64;
  static constexpr Index max_side = 8192;  ///< Of `input`.

  LensRule rule = LensRule::aware;
  Size input{240, 320};
  std::optional<double> focal{};  ///< In pixels of `input`; none if the training data did not say.

  bool takes_focal() const { return rule == LensRule::aware && focal; }

  /// The size at which the network sees a picture.
  Size input_size_for(Size picture) const {
    if (rule == LensRule::plain) return input;
    const double aspect = std::clamp(double(picture.width) / double(picture.height), 1 / max_aspect, max_aspect);
    const double height = std::sqrt(input.area() / aspect);
    return {std::max<Index>(1, std::llround(height)), std::max<Index>(1, std::llround(height * aspect))};
  }

  /// The focal length in pixels of a picture that shows the training camera's field of view. It is the one for which
  /// `depth_scale` is 1. Needs `takes_focal()`.
  double assumed_focal(Size picture) const {
    require(takes_focal(), "this model was trained with no focal length");
    return focal.value_or(0) * std::sqrt(picture.area() / input_size_for(picture).area());
  }

  /// What the network's answer is multiplied by, for a picture with `picture_focal` in its own pixels.
  double depth_scale(Size picture, double picture_focal) const {
    require(is_finite(picture_focal) && picture_focal > 0, "a focal length must be a positive number of pixels, not ",
            picture_focal);
    return picture_focal / assumed_focal(picture);
  }
};

}  // namespace graphdepth
