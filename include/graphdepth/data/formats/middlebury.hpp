#pragma once

#include <string>
#include <utility>

#include "graphdepth/data/formats/format.hpp"

namespace graphdepth::formats {

/// Middlebury (Scharstein et al., 2014), and ETH3D's two-view set: <scene>/{im0.png,calib.txt}, with disp0.pfm or
/// disp0GT.pfm in the same tree or in one beside it. The right view has 1 in place of 0, and only a list can ask for
/// it.
inline constexpr DatasetFormat two_view{
    .name = "ETH3D two-view or Middlebury",
    .holds =
        [](const Path& depth) {
          return depth.native().ends_with(".pfm") &&
                 detail::is_one_of(depth.stem().native(), {"disp0", "disp0GT", "disp1", "disp1GT"});
        },
    .image_for =
        [](const Path& depth, ImageSearch& /*search*/) {
          const bool has_truth = is_present(above(depth, 1) / "disp0GT.pfm");
          if (depth.stem() != (has_truth ? "disp0GT" : "disp0")) return Path();
          Path image = above(depth, 1) / "im0.png";
          std::error_code error;
          for (std::filesystem::directory_iterator tree(above(depth, 3), error), end;
               !error && tree != end && !is_present(image); tree.increment(error)) {
            image = tree->path() / above(depth, 1).filename() / "im0.png";
          }
          return image;
        },
    .read =
        [](const Path& image, const Path& depth, const DataOptions& options, Sample& sample) {
          require_own_unit(depth, options);
          const char view = depth.stem().native().starts_with("disp0") ? '0' : '1';
          const Path path = above(image, 1) / "calib.txt";
          const Calibration calibration(path);
          const auto matrix = calibration.line_with(text("cam", view), 0, 10);
          calibration.set_camera(sample, matrix[1], matrix[3], matrix[6]);
          const auto value_of = [&](const char* key) {
            return calibration.number(calibration.line_with(key, 0, 2)[1]);
          };
          Stereo stereo{calibration.number(matrix[1]) * value_of("baseline") / 1000, value_of("doffs")};

          // Disparity is in pixels, so another resolution's gives other metres.
          FloatImage disparity = read_stored_depth(depth).values;
          const double width =
              calibration.find_line("width", 0, 2).empty() ? double(sample.image.width) : value_of("width");
          require(double(disparity.width) == width && double(sample.image.width) == width, ErrorCode::invalid_file,
                  depth, " is ", disparity.width, " pixels wide and ", image, " is ", sample.image.width, ", but ",
                  path, " is for a width of ", width, "; take all three from the download of one resolution");
          if (const Path mask = above(depth, 1) / text("mask", view, "nocc.png"); is_present(mask)) {
            const FloatImage visible = read_stored_depth(mask).values;
            require(visible.height == disparity.height && visible.width == disparity.width, ErrorCode::invalid_file,
                    mask, " is not the size of ", depth);
            for (const float value : visible.values) stereo.non_occluded.push_back(value == 255);
          }
          set_depth_from_disparity(sample, std::move(disparity), std::move(stereo));
        }};

}  // namespace graphdepth::formats
