#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "graphdepth/data/formats/format.hpp"

namespace graphdepth::formats {

/// Mid-Air's range over z at one pixel. Its camera sees 90 degrees along both axes.
inline double mid_air_ray_length(Index y, Index x, Index height, Index width) {
  const double down = 2 * double(y) / double(height) - 1;
  const double across = 2 * double(x) / double(width) - 1;
  return std::sqrt(1 + down * down + across * across);
}

/// Mid-Air (Fonder and Van Droogenbroeck, 2019): {color_left,depth,stereo_disparity}/trajectory_<n>/<frame>. Each
/// 16-bit sample is the bits of a half float: the range along the ray, or the disparity for a baseline of a metre.
inline constexpr DatasetFormat mid_air{
    .name = "Mid-Air",
    .holds =
        [](const Path& depth) {
          return (is_under(depth, 2, "depth") || is_under(depth, 2, "stereo_disparity")) &&
                 is_present(above(depth, 3) / "color_left");
        },
    .image_for = [](const Path& depth,
                    ImageSearch& /*search*/) { return counterpart(depth, 2, "color_left", ".JPEG"); },
    .read =
        [](const Path& /*image*/, const Path& depth, const DataOptions& options, Sample& sample) {
          require_own_unit(depth, options);
          StoredDepth stored = read_stored_depth(depth);
          require(stored.format.is_uint16(), ErrorCode::invalid_file, depth,
                  " is not a 16-bit PNG, as Mid-Air's depth is; download it again");
          sample.camera.focal = double(sample.image.width) / 2;
          FloatImage& map = sample.depth = std::move(stored.values);
          const bool is_range = is_under(depth, 2, "depth");
          for (Index y = 0; y < map.height; ++y) {
            for (Index x = 0; x < map.width; ++x) {
              const float value = from_bits<Half>(static_cast<std::uint16_t>(map(y, x)));
              const auto z = float(is_range ? value / mid_air_ray_length(y, x, map.height, map.width)
                                            : double(map.width) / 2 / value);
              map(y, x) = is_valid_depth(z) ? z : 0;
            }
          }
        },
    // The header of M4Depth's lists.
    .adapt_row =
        [](Row& row) {
          if (!std::ranges::contains(row, "camera_l")) return;
          std::ranges::replace(row, "camera_l", "image");
          std::ranges::replace(row, "disp", "depth");
        }};

}  // namespace graphdepth::formats
