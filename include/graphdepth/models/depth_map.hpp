#pragma once

#include <cstdint>
#include <optional>

#include "graphdepth/core/scalar.hpp"
#include "graphdepth/vision/image.hpp"

namespace graphdepth {

/// Where the focal length behind a result came from.
enum class FocalSource : std::uint8_t {
  none,  ///< The model takes no focal length.
  caller,
  exif,
  assumed,  ///< The training camera's field of view.
};

constexpr const char* to_string(FocalSource source) {
  constexpr const char* names[] = {"none", "caller", "exif", "assumed"};
  return names[static_cast<int>(source)];
}

/// A prediction at the size of its image.
struct DepthMap {
  FloatImage depth;               ///< Metres along the camera's axis.
  FloatImage uncertainty;         ///< The expected absolute error of `depth`, in metres.
  std::optional<double> focal{};  ///< In the image's pixels.
  FocalSource focal_source = FocalSource::none;

  Index height() const { return depth.height; }
  Index width() const { return depth.width; }

  void require_matches(const ImageView& image) const {
    image.check();
    const auto matches = [&](const FloatImage& map) {
      return map.height == image.height && map.width == image.width && std::ssize(map.values) == map.height * map.width;
    };
    require(matches(depth) && matches(uncertainty), "a depth map of ", width(), "x", height(),
            " is not the prediction for an image of ", image.width, "x", image.height);
  }

  /// False on sky, which a camera-aware model marks with an infinite uncertainty, and where there is no result.
  bool shows_surface(Index y, Index x) const { return depth(y, x) > 0 && !is_infinite(uncertainty(y, x)); }

  /// `depth` with zero on sky.
  FloatImage surfaces() const {
    FloatImage solid = depth;
    for (std::size_t i = 0; i < uncertainty.values.size(); ++i) {
      if (is_infinite(uncertainty.values[i])) solid.values[i] = 0;
    }
    return solid;
  }
};

}  // namespace graphdepth
