#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "graphdepth/objects/readers/fields.hpp"

/// KITTI's object labels, calibration and drives.
namespace graphdepth::detail {

/// Nearer objects are beside the camera, and -1000 stands for none.
inline constexpr double min_kitti_distance = 1;

/// 15 fields and perhaps a score. A YOLO polygon can have as many, but its class is a number and its points fractions.
inline bool is_kitti_line(const std::vector<std::string_view>& words) {
  if (words.size() != 15 && words.size() != 16) return false;
  const auto is_fraction = [&](std::size_t i) { return parse_number<double>(words[i]).value_or(0) <= 2; };
  return !parse_number<double>(words[0]) || !is_fraction(6) || !is_fraction(7);
}

inline Detection kitti_detection(const std::vector<std::string_view>& words, Index row) {
  const double z = number_in(words[13], "distance");
  return {.label = std::string(words[0]),
          .box = {number_in(words[4], "left"), number_in(words[5], "top"), number_in(words[6], "right"),
                  number_in(words[7], "bottom")},
          .distance = z > min_kitti_distance ? std::optional(z) : std::nullopt,
          .row = row,
          .score = words.size() == 16 ? std::optional(number_in(words[15], "score")) : std::nullopt};
}

/// The focal length and the principal point of the left colour camera. The file does not give the image's size.
inline Camera read_kitti_calibration(const std::filesystem::path& path) {
  Camera camera{};
  for_each_line(path, [&](std::string_view line, Index /*number*/) {
    if (take_word(line, ": \t") != "P2") return;
    const std::vector<std::string_view> words = split_words(line, ": \t");
    require(words.size() == 12, "P2 has ", words.size(), " numbers, not 12");
    camera.focal = positive(number_in(words[5], "focal length"), "focal length");
    camera.principal_point = {number_in(words[2], "principal point"), number_in(words[6], "principal point")};
  });
  require(camera.focal.has_value(), ErrorCode::invalid_file, path,
          " has no line for the camera P2, so it is not a KITTI calibration");
  return camera;
}

/// The size of the rectified images, if the camera has the calibration of one of KITTI's five recording days.
inline std::optional<Size> kitti_image_size(const Camera& camera) {
  struct Day {
    double focal, centre_x;
    Size size;
  };
  constexpr Day days[] = {{721.5377, 609.5593, {375, 1242}},
                          {707.0493, 604.0814, {370, 1224}},
                          {718.3351, 600.3891, {374, 1238}},
                          {707.0912, 601.8873, {370, 1226}},
                          {718.8560, 607.1928, {376, 1241}}};
  for (const auto& [focal, centre_x, size] : days) {
    if (camera.principal_point && std::hypot(camera.focal.value_or(0) - focal, camera.centre().x - centre_x) < 0.01)
      return size;
  }
  return std::nullopt;
}

/// Each frame's drive, from the development kit's two tables in `folder`; none without them.
inline std::vector<std::string> read_kitti_drives(const std::filesystem::path& folder) {
  if (!is_file(folder / "train_rand.txt") || !is_file(folder / "train_mapping.txt")) return {};
  std::vector<std::string> of_line;
  for_each_line(folder / "train_mapping.txt", [&](std::string_view line, Index /*number*/) {
    take_word(line);
    of_line.emplace_back(take_word(line));
  });
  std::vector<std::string> of_frame;
  for_each_line(folder / "train_rand.txt", [&](std::string_view line, Index /*number*/) {
    for (const std::string_view word : split_words(line, ", ")) {
      const Index number = parse_number<Index>(word).value_or(0);
      require(number >= 1 && number <= std::ssize(of_line), "`", word, "` is not a line of train_mapping.txt");
      of_frame.push_back(of_line[number - 1]);
    }
  });
  return of_frame;
}

}  // namespace graphdepth::detail
