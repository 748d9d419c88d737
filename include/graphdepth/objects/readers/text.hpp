#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "graphdepth/objects/readers/fields.hpp"
#include "graphdepth/util/lines.hpp"

/// Text files of one image each: KITTI's labels and calibration, and YOLO's.
namespace graphdepth::detail {

using ClassNames = std::map<Index, std::string>;

/// One to a line, numbered from 0.
inline ClassNames read_class_names(const std::filesystem::path& path) {
  ClassNames names;
  for_each_line(path, [&](std::string_view line, Index number) {
    if (!trimmed(line).empty()) names[number - 1] = trimmed(line);
  });
  return names;
}

/// Nearer objects are beside the camera, and -1000 stands for none.
inline constexpr double nearest_kitti_distance = 1;

inline Detection kitti_detection(const std::vector<std::string_view>& words) {
  const double z = number_in(words[13], "distance");
  return {std::string(words[0]),
          with_area({number_in(words[4], "left"), number_in(words[5], "top"), number_in(words[6], "right"),
                     number_in(words[7], "bottom")}),
          z > nearest_kitti_distance ? std::optional(z) : std::nullopt};
}

inline Detection yolo_detection(const std::vector<std::string_view>& words, const ClassNames& names, Size picture) {
  require(picture.width > 0,
          "YOLO's boxes are fractions of the image, so give the image (SceneOptions::photos) or its size ",
          "(SceneOptions::picture)");
  const auto pixels = [&](std::size_t word, const char* field, Index side) {
    const double fraction = number_in(words[word], field);
    require(fraction < 1.5, "the ", field, " is ", fraction, ", but YOLO's are fractions of the image, from 0 to 1");
    return fraction * double(side);
  };
  const double x = pixels(1, "centre's x", picture.width);
  const double y = pixels(2, "centre's y", picture.height);
  const double width = pixels(3, "width", picture.width);
  const double height = pixels(4, "height", picture.height);
  Detection object{std::string(words[0]), with_area({x - width / 2, y - height / 2, x + width / 2, y + height / 2})};
  if (const auto number = parse_number<double>(words[0])) {
    const bool whole = *number >= 0 && *number < 1e9 && *number == std::floor(*number);
    require(
        whole && names.contains(Index(*number)), "class ", words[0],
        " has no name; give a file with one name to a line (SceneOptions::names), or put classes.txt beside the boxes");
    object.label = names.at(Index(*number));
  }
  return object;
}

/// KITTI's lines have 15 fields and YOLO's 5, each with perhaps a score after them.
inline std::vector<Detection> read_label_file(const std::filesystem::path& path, const ClassNames& names,
                                              Size picture) {
  std::vector<Detection> objects;
  for_each_line(path, [&](std::string_view line, Index number) {
    const std::vector<std::string_view> words = split_words(line, white_space);
    if (words.empty() || words[0].starts_with('#') || lower_case(std::string(words[0])) == "dontcare") return;
    const bool is_kitti = words.size() == 15 || words.size() == 16;
    require(is_kitti || words.size() == 5 || words.size() == 6, "the line has ", counted(std::ssize(words), "field"),
            ", where KITTI's labels have 15 and YOLO's 5; a table with a header must end in .csv");
    objects.push_back(is_kitti ? kitti_detection(words) : yolo_detection(words, names, picture));
    objects.back().row = number;
  });
  return objects;
}

/// Takes the focal length and the principal point of the left colour camera.
inline void read_kitti_calibration(const std::filesystem::path& path, Camera& camera) {
  bool found = false;
  for_each_line(path, [&](std::string_view line, Index /*number*/) {
    const std::vector<std::string_view> words = split_words(line, ": \t");
    if (words.empty() || words[0] != "P2") return;
    require(words.size() == 13, "P2 has ", words.size() - 1, " numbers, not 12");
    camera.focal = positive(number_in(words[6], "focal length"), "focal length");
    camera.principal_point = {number_in(words[3], "principal point"), number_in(words[7], "principal point")};
    found = true;
  });
  require(found, path, " has no line for the camera P2, so it is not a KITTI calibration");
}

/// Each frame's drive, from the development kit's two tables in `folder`; none without them.
inline std::vector<std::string> read_kitti_drives(const std::filesystem::path& folder) {
  if (!exists(folder / "train_rand.txt") || !exists(folder / "train_mapping.txt")) return {};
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
