#pragma once

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <string>
#include <vector>

#include "graphdepth/objects/readers/kitti.hpp"
#include "graphdepth/objects/readers/yolo.hpp"

namespace graphdepth::detail {

/// Text files of one image each, in KITTI's format or YOLO's.
class LabelFileReader {
  using Path = std::filesystem::path;

 public:
  /// Each scene has its name and its file, which lies under `folder`. That is absolute.
  static std::vector<ParsedScene> read(const Path& folder, std::vector<ParsedScene> files,
                                       const SceneOptions& options) {
    LabelFileReader reader(folder, options);
    std::vector<ParsedScene> scenes;
    for (ParsedScene& parsed : files) {
      if (reader.read_file(parsed, scenes.size())) scenes.push_back(std::move(parsed));
    }
    const YoloLayout layout(reader.yolo_lines_, options.track_ids);
    for (const auto& [line, index] : std::views::zip(reader.yolo_lines_, reader.scene_of_line_)) {
      ParsedScene& parsed = scenes[index];
      try_item(
          options, [&] { parsed.scene.objects.push_back(layout.detection(line)); }, parsed.file, ", line ", line.row);
    }
    return scenes;
  }

 private:
  LabelFileReader(Path folder, const SceneOptions& options)
      : folder_(std::move(folder)),
        options_(options),
        names_(options),
        drives_(read_kitti_drives(folder_.parent_path().parent_path() / "mapping")) {}

  bool read_file(ParsedScene& parsed, std::size_t index) {
    Scene& scene = parsed.scene;
    std::vector<NumberedLine> lines;
    const auto open = [&] {
      lines = filled_lines(parsed.file);
      const Path calibration = folder_.parent_path() / "calib" / (scene.name + ".txt");
      if (options_.calibration.empty() && is_file(calibration)) scene.camera = read_kitti_calibration(calibration);
    };
    if (!try_item(options_, open, scene.name)) return false;
    const Index frame = parse_number<Index>(scene.name).value_or(-1);
    if (frame >= 0 && frame < std::ssize(drives_)) scene.recording = drives_[frame];
    const YoloDataset* dataset = nullptr;
    for (const NumberedLine& line : lines) {
      const std::vector<std::string_view> words = split_words(line.contents, white_space);
      if (words[0].starts_with('#') || lower_case(std::string(words[0])) == "dontcare") continue;
      const bool is_kitti = is_kitti_line(words);
      // A bad file of names is no line's fault, and stops everything.
      if (!is_kitti && dataset == nullptr) dataset = &names_.for_labels_in((folder_ / scene.name).parent_path());
      const auto read = [&] { read_line(parsed, index, words, line.number, is_kitti ? nullptr : dataset); };
      try_item(options_, read, parsed.file, ", line ", line.number);
    }
    return true;
  }

  /// `dataset` is null for a line of KITTI's.
  void read_line(ParsedScene& parsed, std::size_t index, const std::vector<std::string_view>& words, Index row,
                 const YoloDataset* dataset) {
    const bool is_kitti = dataset == nullptr;
    require(is_kitti ? !parsed.in_fractions : parsed.scene.objects.empty(), "the line has ",
            counted(std::ssize(words), "field"), ", and so is not in the format of the lines before it");
    if (is_kitti) return parsed.scene.objects.push_back(kitti_detection(words, row));
    require(words.size() >= 5 && parse_number<double>(words[2]), "the line has ", counted(std::ssize(words), "field"),
            ", where KITTI's object labels have 15, and YOLO's a class and 4 or more numbers; a table with a header ",
            "must end in .csv");
    yolo_lines_.push_back(YoloLine::parse(words, row, *dataset));
    scene_of_line_.push_back(index);
    parsed.in_fractions = true;
  }

  Path folder_;
  const SceneOptions& options_;
  ClassNameFinder names_;
  std::vector<std::string> drives_;
  std::vector<YoloLine> yolo_lines_;
  std::vector<std::size_t> scene_of_line_;
};

}  // namespace graphdepth::detail
