#pragma once

#include <optional>
#include <utility>

#include "graphdepth/models/depth_map.hpp"
#include "graphdepth/models/lens.hpp"

namespace graphdepth {

/// The focal length in pixels that a prediction takes: the caller's, else the image's own, else the training camera's
/// field of view.
[[gnu::cold]] inline std::pair<std::optional<double>, FocalSource> focal_used(const Lens& lens, const ImageView& image,
                                                                              const std::optional<FocalLength>& given) {
  const Size size{image.height, image.width};
  if (!lens.takes_focal()) return {std::nullopt, FocalSource::none};
  if (given) return {given->pixels(size), FocalSource::caller};
  if (image.exif_focal) return {FocalLength(*image.exif_focal).pixels(size), FocalSource::exif};
  return {lens.assumed_focal(size), FocalSource::assumed};
}

}  // namespace graphdepth
