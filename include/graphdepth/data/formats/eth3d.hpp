#pragma once

#include <cstring>

#include "graphdepth/data/formats/format.hpp"

/// ETH3D (Schoeps et al., 2017). Its two-view layout is Middlebury's.
namespace graphdepth::formats {

/// <scene>/{im0.png,calib.txt}, with <scene>/disp0GT.pfm in the same tree or in one beside it.
inline constexpr DatasetFormat two_view{
    "ETH3D two-view or Middlebury", [](const Path& depth) { return depth.filename() == "disp0GT.pfm"; },
    [](const Path& depth, const DataOptions& /*options*/) {
      Path image = above(depth, 1) / "im0.png";
      std::error_code ignored;
      for (const auto& tree : std::filesystem::directory_iterator(above(depth, 3), ignored)) {
        if (is_present(image)) break;
        image = tree.path() / above(depth, 1).filename() / "im0.png";
      }
      return image;
    },
    [](const Path& image, const Path& depth, const DataOptions& options, Sample& sample) {
      require_own_unit(depth, options);
      const Calibration calibration(above(image, 1) / "calib.txt");
      const auto matrix = calibration.line_with("cam0", 0, 10);
      calibration.set_camera(sample, matrix[1], matrix[3], matrix[6]);
      const auto value_of = [&](const char* key) { return calibration.number(calibration.line_with(key, 0, 2)[1]); };
      Stereo stereo{value_of("cam0") * value_of("baseline") / 1000, value_of("doffs")};
      FloatImage disparity = read_stored_depth(depth).values;
      if (const Path mask = above(depth, 1) / "mask0nocc.png"; is_present(mask)) {
        for (const float value : read_stored_depth(mask).values.values) stereo.non_occluded.push_back(value == 255);
        require(stereo.non_occluded.size() == disparity.values.size(), mask, " is not the size of ", depth);
      }
      set_depth_from_disparity(sample, std::move(disparity), std::move(stereo));
    }};

/// <scene>/{images,ground_truth_depth,masks_for_images}/dslr_images/<name>, with COLMAP's calibration. Depth is bare
/// floats under the image's name, and lines up with the distorted image.
inline constexpr DatasetFormat multi_view{
    "ETH3D multi-view", [](const Path& depth) { return is_under(depth, 2, "ground_truth_depth"); },
    [](const Path& depth, const DataOptions& /*options*/) {
      return counterpart(depth, 2, "images", depth.extension().string());
    },
    [](const Path& image, const Path& depth, const DataOptions& options, Sample& sample) {
      require_own_unit(depth, options);
      const Index height = sample.image.height;
      const Index width = sample.image.width;
      const std::string floats = read_file(depth);
      require(std::ssize(floats) == 4 * height * width, depth, " has ", floats.size(), " bytes, not 4 for each of the ",
              width, "x", height, " pixels of ", image, "; its depth fits the distorted originals (dslr_jpg) only");
      sample.depth = {height, width, std::vector<float>(height * width)};
      std::memcpy(sample.depth.values.data(), floats.data(), floats.size());
      for (float& metres : sample.depth.values) metres = is_valid_depth(metres) ? metres : 0;
      if (const Path path = counterpart(depth, 2, "masks_for_images", ".png"); is_present(path)) {
        const Image mask = read_image(path);
        require(mask.height == height && mask.width == width, path, " is not the size of ", image);
        for (Index i = 0; i < height * width; ++i) {
          if (mask.pixels[3 * i] != 0) sample.depth.values[i] = 0;
        }
      }

      const Path folder = above(depth, 3) / "dslr_calibration_jpg";
      const Calibration images(folder / "images.txt");
      const Calibration cameras(folder / "cameras.txt");
      const std::string name = depth.lexically_relative(above(depth, 2)).generic_string();
      const auto camera = cameras.line_with(images.line_with(name, 9, 10)[8], 0, 8);
      cameras.set_camera(sample, camera[4], camera[6], camera[7]);
    }};

}  // namespace graphdepth::formats
