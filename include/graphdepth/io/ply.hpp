#pragma once

#include <array>
#include <filesystem>
#include <ranges>
#include <span>
#include <string>

#include "graphdepth/fusion/point_cloud.hpp"
#include "graphdepth/util/bytes.hpp"
#include "graphdepth/util/file.hpp"

namespace graphdepth {

inline void write_ply(const std::filesystem::path& path, const PointCloud& cloud) {
  AtomicFile file(path);
  file.write(
      text("ply\nformat binary_little_endian 1.0\ncomment metres; x right, ",
           cloud.axes == Axes::opencv ? "y down, the camera looks along z" : "y up, the camera looks along -z",
           "\nelement vertex ", cloud.vertices.size(), "\nproperty float x\nproperty float y\nproperty float z\n",
           "property uchar red\nproperty uchar green\nproperty uchar blue\nproperty float uncertainty\nend_header\n"));
  for (const auto vertices : cloud.vertices | std::views::chunk(4096)) {
    std::string records;
    const auto append = [&](const auto& values) { records += as_chars(std::as_bytes(std::span(values))); };
    for (const auto& [x, y, z, uncertainty, rgb] : vertices) {
      append(std::array{x, y, z});
      append(rgb);
      append(std::array{uncertainty});
    }
    file.write(records);
  }
  file.commit();
}

}  // namespace graphdepth
