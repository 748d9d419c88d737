#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "graphdepth/data/formats/format.hpp"

namespace graphdepth::formats {

/// TUM RGB-D (Sturm et al., 2012): {rgb,depth}/<seconds>.png beside rgb.txt and depth.txt, with 5,000 units a metre.
/// The two streams have their own timestamps.
inline constexpr DatasetFormat tum{
    .name = "TUM RGB-D",
    .holds =
        [](const Path& depth) {
          return is_under(depth, 1, "depth") && depth.stem().has_extension() && ImageSearch::number_in(depth) >= 0 &&
                 is_present(above(depth, 2) / "depth.txt") && is_present(above(depth, 2) / "rgb.txt");
        },
    .image_for =
        [](const Path& depth, ImageSearch& search) {
          const double time = ImageSearch::number_in(depth);
          const std::vector<Path>& images = search.images_in(above(depth, 2) / "rgb");
          double gap = 0.02;  // seconds, as the publisher's association tool allows
          Path nearest = counterpart(depth, 1, "rgb", ".png");
          for (auto image = std::ranges::lower_bound(images, time - gap, {}, ImageSearch::number_in);
               image != images.end() && std::abs(ImageSearch::number_in(*image) - time) <= gap; ++image) {
            gap = std::abs(ImageSearch::number_in(*image) - time);
            nearest = *image;
          }
          return nearest;
        },
    .read =
        [](const Path& /*image*/, const Path& depth, const DataOptions& options, Sample& sample) {
          sample.depth = read_depth(depth, options.units_per_metre.value_or(5000));
          const std::string sequence = above(depth, 2).filename();
          if (sequence.contains("freiburg1")) set_camera(sample, 640, 517.3, {318.6, 255.3});
          if (sequence.contains("freiburg2")) set_camera(sample, 640, 520.9, {325.1, 249.7});
          if (sequence.contains("freiburg3")) set_camera(sample, 640, 535.4, {320.1, 247.6});
        },
    // An association file has `time file time file`, with either stream first.
    .adapt_row =
        [](Row& row) {
          if (row.size() != 4 || !detail::parse_number<double>(row[0]) || !detail::parse_number<double>(row[2])) return;
          if (row[1].starts_with("rgb/") && row[3].starts_with("depth/")) {
            row = {row[1], row[3]};
          } else if (row[1].starts_with("depth/") && row[3].starts_with("rgb/")) {
            row = {row[3], row[1]};
          }
        },
    .unit_is_known = false};

}  // namespace graphdepth::formats
