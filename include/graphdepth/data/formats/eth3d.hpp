#pragma once

#include <cstring>

#include "graphdepth/data/formats/format.hpp"

namespace graphdepth::formats {

/// ETH3D's multi-view set (Schoeps et al., 2017):
/// <scene>/{images,ground_truth_depth,masks_for_images}/dslr_images/<name>, with COLMAP's calibration. Depth is bare
/// floats under the image's name, and lines up with the distorted image.
inline constexpr DatasetFormat multi_view{
    .name = "ETH3D multi-view",
    .holds = [](const Path& depth) { return is_under(depth, 2, "ground_truth_depth"); },
    .image_for = [](const Path& depth,
                    ImageSearch& /*search*/) { return counterpart(depth, 2, "images", depth.extension().string()); },
    .read =
        [](const Path& image, const Path& depth, const DataOptions& options, Sample& sample) {
          require_own_unit(depth, options);
          const Index height = sample.image.height;
          const Index width = sample.image.width;
          const std::string floats = read_file(depth);
          require(std::ssize(floats) == 4 * height * width, ErrorCode::invalid_file, depth, " has ", floats.size(),
                  " bytes, not 4 for each of the ", width, "x", height, " pixels of ", image,
                  "; its depth fits the distorted originals (dslr_jpg) only");
          sample.depth = {height, width, std::vector<float>(height * width)};
          std::memcpy(sample.depth.values.data(), floats.data(), floats.size());
          for (float& metres : sample.depth.values) metres = is_valid_depth(metres) ? metres : 0;
          if (const Path path = counterpart(depth, 2, "masks_for_images", ".png"); is_present(path)) {
            const Image mask = read_image(path);
            require(mask.height == height && mask.width == width, ErrorCode::invalid_file, path, " is not the size of ",
                    image);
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
