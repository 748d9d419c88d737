#pragma once

#include <algorithm>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "graphdepth/objects/readers/csv.hpp"
#include "graphdepth/objects/readers/json.hpp"
#include "graphdepth/objects/readers/label_files.hpp"
#include "graphdepth/objects/readers/scene_builder.hpp"
#include "graphdepth/util/output_records.hpp"

namespace graphdepth {
namespace detail {

/// Finds the files of boxes that a path stands for, and has each read.
class SceneReader {
  using Path = std::filesystem::path;

 public:
  explicit SceneReader(const SceneOptions& options) : options_(options), builder_(options) {}

  std::vector<Scene> read(const Path& path) {
    if (is_folder(path)) return read_folder(path);
    const Path folder = path.has_parent_path() ? path.parent_path() : ".";
    if (lower_case_extension(path) == ".txt") return read_labels(folder, {path});
    return builder_.build(in_split(read_table(path), path), resolved(folder));
  }

 private:
  /// Absolute, so that its parents have names. Links are kept, since `labels` is often one.
  static Path resolved(const Path& folder) {
    std::error_code ignored;
    return (absolute(folder, ignored) / "").lexically_normal().parent_path();
  }

  std::vector<ParsedScene> read_table(const Path& path) const {
    return lower_case_extension(path) == ".json" ? read_json_boxes(path, options_) : CsvReader::read(path, options_);
  }

  std::vector<Scene> read_folder(Path folder) {
    for (const char* inner : {"training", "label_2", "labels"}) {
      if (is_folder(folder / inner)) folder /= inner;
    }
    const std::vector<Path> files = files_under(folder);
    if (const std::vector<Path> labels = label_files(files, folder); !labels.empty())
      return read_labels(folder, labels);
    const Path mirror = with_folder_renamed(resolved(folder), "images", "labels");
    if (mirror != resolved(folder) && is_folder(mirror))
      return read_labels(mirror, label_files(files_under(mirror), mirror));
    return read_tables(folder, files);
  }

  /// Where there are `labels` folders, other text files are lists and notes.
  std::vector<Path> label_files(std::vector<Path> files, const Path& folder) const {
    std::erase_if(files, [&](const Path& file) {
      const std::string stem = lower_case(file.stem());
      const auto is_option = [&](const Path& option) {
        std::error_code ignored;
        return file.filename() == option.filename() && equivalent(file, option, ignored);
      };
      return lower_case_extension(file) != ".txt" || stem == "classes" || stem.starts_with("readme") ||
             is_option(options_.names) || is_option(options_.split);
    });
    const auto in_labels = [&](const Path& file) {
      return file.native().find("/labels/", folder.native().size() - 1) != std::string::npos;
    };
    if (std::ranges::any_of(files, in_labels)) std::erase_if(files, std::not_fn(in_labels));
    return files;
  }

  std::vector<Scene> read_labels(const Path& folder, const std::vector<Path>& files) {
    require(!files.empty(), ErrorCode::invalid_file, folder, " holds no .txt files of KITTI's or YOLO's boxes");
    std::vector<ParsedScene> scenes;
    scenes.reserve(files.size());
    for (const Path& file : files) {
      const Path name = file.lexically_proximate(folder).replace_extension();
      scenes.push_back({.scene = {.camera = {}, .name = name}, .file = file, .named_after_file = true});
    }
    const Path root = resolved(folder);
    return builder_.build(LabelFileReader::read(root, in_split(std::move(scenes), folder), options_), root);
  }

  /// One file for all images, or one for each. Several data sets are refused, since they are usually a set's splits.
  std::vector<Scene> read_tables(const Path& folder, std::vector<Path> files) {
    OutputRecords results;
    std::erase_if(files, [&](const Path& file) {
      return !is_one_of(lower_case_extension(file), {".json", ".csv"}) || results.is_output(file);
    });
    require(!files.empty(), ErrorCode::invalid_file, folder, " holds no .txt, .json or .csv files of boxes");
    if (files.size() == 1) return read(files[0]);
    std::vector<ParsedScene> scenes;
    for (const Path& file : files) {
      std::vector<ParsedScene> of_file;
      try_item(options_, [&] { of_file = read_table(file); }, folder);
      for (ParsedScene& parsed : of_file) {
        require(parsed.named_after_file, folder, " holds several files of boxes, and ", file,
                " names its own images; give one file");
        parsed.scene.name = file.lexically_proximate(folder).replace_extension();
        scenes.push_back(std::move(parsed));
      }
    }
    return builder_.build(in_split(std::move(scenes), folder), resolved(folder));
  }

  /// In the split's order, each once.
  std::vector<ParsedScene> in_split(std::vector<ParsedScene> all, const Path& source) const {
    if (options_.split.empty()) return all;
    NameIndex names;
    for (const ParsedScene& parsed : all) names.add(parsed.scene.name);
    std::vector<ParsedScene> chosen;
    std::set<std::size_t> taken;
    for (const NumberedLine& line : filled_lines(options_.split)) {
      const auto choose = [&] {
        const std::string name = portable_name(std::string(trimmed(line.contents)));
        const std::optional<std::size_t> index = names.find(name);
        if (!index) fail("`", name, "` is not in ", source);
        if (taken.insert(*index).second) chosen.push_back(std::move(all[*index]));
      };
      try_item(options_, choose, options_.split, ", line ", line.number);
    }
    require(!chosen.empty(), ErrorCode::invalid_file, options_.split, " names no image of ", source);
    return chosen;
  }

  const SceneOptions& options_;
  SceneBuilder builder_;
};

}  // namespace detail

/// Reads a detector's boxes: KITTI's or YOLO's .txt files, YOLO's data.yaml, COCO's or ultralytics' .json, a CSV table,
/// or a folder of one of these. Empty boxes and low scores are left out, and counted in their scenes.
inline std::vector<Scene> read_scenes(const std::filesystem::path& path, SceneOptions options = {}) {
  if (!detail::is_yaml(path)) return detail::SceneReader(options).read(path);
  if (options.names.empty()) options.names = path;
  const std::filesystem::path beside = path.has_parent_path() ? path.parent_path() : ".";
  const std::filesystem::path root = beside / detail::read_class_names(path, options).root;
  return detail::SceneReader(options).read(detail::is_folder(root) ? root : beside);
}

}  // namespace graphdepth
