#pragma once

#include <algorithm>
#include <array>
#include <filesystem>
#include <functional>
#include <span>
#include <string>

#include "graphdepth/io/stored_depth.hpp"
#include "graphdepth/util/file.hpp"
#include "graphdepth/vision/rotation.hpp"

namespace graphdepth {

/// A binary point cloud in metres, with one coloured point for each pixel that has depth. The camera is at the origin
/// and looks along -z with y up, as viewers expect. `ray_of` takes a point of the image.
inline void write_ply(const std::filesystem::path& path, const ImageView& image, const FloatImage& depth,
                      const std::function<Ray(Point)>& ray_of) {
  require(image.height == depth.height && image.width == depth.width, "cannot write ", path, ": the image is ",
          image.width, "x", image.height, " but its depth is ", depth.width, "x", depth.height);
  AtomicFile file(path);
  file.write(text("ply\nformat binary_little_endian 1.0\ncomment metres; x right, y up, the camera looks along -z\n",
                  "element vertex ", std::count_if(depth.values.begin(), depth.values.end(), is_valid_depth),
                  "\nproperty float x\nproperty float y\nproperty float z\n",
                  "property uchar red\nproperty uchar green\nproperty uchar blue\nend_header\n"));
  for (Index y = 0; y < depth.height; ++y) {
    std::string row;
    for (Index x = 0; x < depth.width; ++x) {
      if (!is_valid_depth(depth(y, x))) continue;
      const Ray ray = ray_of({double(x) + 0.5, double(y) + 0.5});
      const std::array point{float(ray.x * depth(y, x)), float(-ray.y * depth(y, x)), -depth(y, x)};
      row += as_chars(std::as_bytes(std::span(point)));
      const std::uint8_t* pixel = image.pixels + y * image.bytes_per_row() + x * bytes_per_pixel(image.format);
      for (Index channel = 0; channel < 3; ++channel) row += char(pixel[channel_offset(image.format, channel)]);
    }
    file.write(row);
  }
  file.commit();
}

/// For a pinhole camera whose principal point is the image's centre.
inline void write_ply(const std::filesystem::path& path, const ImageView& image, const FloatImage& depth,
                      FocalLength focal_length) {
  const Size size{image.height, image.width};
  const Camera camera{size, focal_length.pixels(size)};
  write_ply(path, image, depth, [&](Point pixel) { return ray_through(camera, pixel); });
}

}  // namespace graphdepth
