#pragma once

#include <algorithm>
#include <limits>

#include "graphdepth/data/formats/format.hpp"

/// The WHU aerial sets (Liu and Ji, 2020).
namespace graphdepth::formats {

/// {Images,Depths,Cams}/<unit>/<view>/<tile>, beside an index of the units.
inline constexpr DatasetFormat whu{
    .name = "WHU",
    .holds = [](const Path& depth) { return is_under(depth, 3, "Depths") && is_present(above(depth, 4) / "Cams"); },
    .image_for =
        [](const Path& depth, ImageSearch& /*search*/) {
          if (const Path path = above(depth, 4) / "index.txt"; is_present(path)) {
            const Calibration index(path);
            if (!std::ranges::contains(index.tokens(), above(depth, 2).filename().string())) return Path();
          }
          return counterpart(depth, 3, "Images", ".png");
        },
    .read =
        [](const Path& /*image*/, const Path& depth, const DataOptions& options, Sample& sample) {
          StoredDepth stored = read_stored_depth(depth);
          require(stored.format.bytes == 2, ErrorCode::invalid_file, depth,
                  " is not 16-bit, as WHU's depth is; download it again");
          sample.depth = to_metres(std::move(stored), options.units_per_metre.value_or(64), depth);

          const Path path = counterpart(depth, 3, "Cams", ".txt");
          const Calibration camera(path);
          const auto tokens = camera.tokens(30);
          camera.set_camera(sample, tokens[17], tokens[18], tokens[19]);
          // The older release gives the full frame's principal point. In the newer one these terms are zero.
          const auto tile_start = [&](int origin, int count, int size) {
            return camera.number(tokens[origin]) + camera.number(tokens[count]) * camera.number(tokens[size]);
          };
          sample.camera.principal_point = {camera.number(tokens[18]) - tile_start(24, 27, 28),
                                           camera.number(tokens[19]) - tile_start(25, 26, 29)};
        }};

/// <unit>/{Left,Disparity}/<tile>.png, which comes with no calibration.
inline constexpr DatasetFormat whu_stereo{
    .name = "WHU stereo",
    .holds = [](const Path& depth) { return is_under(depth, 1, "Disparity") && is_present(above(depth, 2) / "Left"); },
    .image_for = [](const Path& depth, ImageSearch& /*search*/) { return counterpart(depth, 1, "Left", ".png"); },
    .read =
        [](const Path& /*image*/, const Path& depth, const DataOptions& options, Sample& sample) {
          require(options.focal_baseline.has_value(), depth,
                  " is disparity with no calibration; give the focal length in ",
                  "pixels times the baseline in metres (DataOptions::focal_baseline), and any offset "
                  "(DataOptions::disparity_offset)");
          FloatImage disparity = read_depth(depth, options.units_per_metre.value_or(256));
          std::ranges::replace(disparity.values, 0.0F, std::numeric_limits<float>::infinity());
          set_depth_from_disparity(sample, std::move(disparity),
                                   {options.focal_baseline.value_or(0), options.disparity_offset});
        },
    // Its lists have the right image between the left one and the disparity.
    .adapt_row =
        [](Row& row) {
          if (row.size() == 3 && row[1].contains("Right") && row[2].contains("Disparity")) row.erase(row.begin() + 1);
        },
    .takes_focal_baseline = true};

}  // namespace graphdepth::formats
