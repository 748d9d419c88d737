#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "graphdepth/core/config.hpp"
#include "graphdepth/core/error.hpp"
#include "graphdepth/core/scalar.hpp"
#include "graphdepth/vision/geometry.hpp"

namespace graphdepth {

/// How an image becomes a network's input, and how the output becomes metres.
enum class LensRule : std::uint8_t {
  aware,  ///< Keeps the aspect, and scales the output by the image's focal length over the trained one.
  plain,  ///< Stretches to the input size, and takes the output as metres, as the paper does.
  rays,   ///< Keeps the aspect, and shows the network each patch's ray. The output is metres, for any camera.
};

constexpr const char* to_string(LensRule rule) {
  return rule == LensRule::aware ? "aware" : rule == LensRule::plain ? "plain" : "rays";
}

inline LensRule lens_rule_named(std::string_view name) {
  for (const LensRule rule : {LensRule::aware, LensRule::plain, LensRule::rays}) {
    if (name == to_string(rule)) return rule;
  }
  fail("there is no lens rule '", name, "'; the rules are aware, plain and rays");
}

/// Half, three quarters or all of each side of a camera-aware model's input.
enum class InputSize : std::uint8_t { small, medium, large };

/// The camera that a model was trained for.
struct Lens {
  /// A sliver of an image is squeezed to this aspect, which bounds the work that one image can ask for.
  static constexpr double max_aspect = 64;
  static constexpr Index max_side = 8192;  ///< Of `input`.

  LensRule rule = LensRule::aware;
  Size input{240, 320};
  std::optional<double> focal{};  ///< In pixels of `input`; none if the training data did not say.

  bool takes_focal() const { return rule != LensRule::plain && focal; }

  /// Refuses a focal length that the model has no use for.
  void require_takes_focal() const {
    require(takes_focal(), "this model ",
            rule == LensRule::plain ? "ignores the lens" : "was trained with no focal length",
            ", so it cannot use one; leave it out, or train with DataOptions::focal");
  }

  void require_takes(InputSize size) const {
    require(
        size == InputSize::large || rule == LensRule::rays,
        "this model was trained at one size, and its metres would not hold at a smaller one (PredictOptions::size)");
  }

  /// The same camera, seen by the network at another size.
  Lens with_input(Size size) const {
    return {rule, size, focal ? std::optional(*focal * std::sqrt(size.area() / input.area())) : std::nullopt};
  }

  /// The size at which the network sees an image.
  Size input_size_for(Size image, InputSize size = InputSize::large) const {
    require_takes(size);
    if (rule == LensRule::plain) return input;
    const double aspect = std::clamp(double(image.width) / double(image.height), 1 / max_aspect, max_aspect);
    const double height = std::sqrt(input.area() / aspect);
    // With rays, whole patches of DINOv2 and whole cells of the decoder.
    const Index step = rule == LensRule::rays ? 28 : 1;
    const double scale = double(2 + std::to_underlying(size)) / 4 / double(step);
    return {step * std::max<Index>(1, std::llround(height * scale)),
            step * std::max<Index>(1, std::llround(height * aspect * scale))};
  }

  /// The focal length in pixels of an image that shows the training camera's field of view. It is the one for which
  /// `depth_scale` is 1. Needs `takes_focal()`.
  double assumed_focal(Size image) const {
    require(takes_focal(), "this model was trained with no focal length");
    return focal.value_or(0) *
           std::sqrt(image.area() / (rule == LensRule::rays ? input : input_size_for(image)).area());
  }

  /// What the network's output is multiplied by, for an image with `image_focal` in its own pixels.
  double depth_scale(Size image, double image_focal) const {
    require(is_finite(image_focal) && image_focal > 0, "a focal length must be a positive number of pixels, not ",
            image_focal);
    return rule == LensRule::rays ? 1 : image_focal / assumed_focal(image);
  }
};

}  // namespace graphdepth
