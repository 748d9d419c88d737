#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "graphdepth/objects/readers/fields.hpp"

namespace graphdepth::detail {

inline bool is_yaml(const std::filesystem::path& path) {
  return is_one_of(lower_case_extension(path), {".yaml", ".yml"});
}

/// A data.yaml, or a text file of one name to a line, numbered from 0.
inline YoloDataset read_class_names(const std::filesystem::path& path, const SceneOptions& options) {
  if (is_yaml(path) && options.read_yaml) return options.read_yaml(path);
  require(!is_yaml(path), path, " is YAML, which needs a parser (SceneOptions::read_yaml); or give one name to a line");
  YoloDataset dataset;
  for_each_line(path, [&](std::string_view line, Index number) {
    line = trimmed(line);
    require(!line.starts_with("names:") && line.find_first_of("{[") != 0,
            "this is YAML or JSON, not one class name to a line; a data set's YAML must end in .yaml");
    if (!line.empty()) dataset.names[number - 1] = line;
  });
  return dataset;
}

/// A label that is not a number is a name already.
inline std::string named_class(const std::string& label, const YoloDataset& dataset) {
  const std::optional<double> number = parse_number<double>(label);
  if (!number) return label;
  require(*number >= 0 && *number < 1e9 && is_whole_number(*number) && dataset.names.contains(Index(*number)), "class ",
          label, " has no name; give data.yaml or a file with one name to a line (SceneOptions::names), or put ",
          "classes.txt beside the boxes");
  return dataset.names.at(Index(*number));
}

/// Finds the names that serve a folder of YOLO's labels.
class ClassNameFinder {
  using Path = std::filesystem::path;

 public:
  explicit ClassNameFinder(const SceneOptions& options) : options_(options) {}

  /// `folder` is absolute. With no file of names, the result has none.
  const YoloDataset& for_labels_in(const Path& folder) {
    const Path key = options_.names.empty() ? folder : Path();
    const auto known = datasets_.find(key);
    if (known != datasets_.end()) return known->second;
    return datasets_[key] = options_.names.empty() ? search(folder) : read_class_names(options_.names, options_);
  }

 private:
  /// The nearest file wins. Roboflow and Darknet keep theirs one folder above the labels' data set.
  YoloDataset search(Path folder) const {
    const Path root = folder.filename() == "labels"                 ? folder.parent_path()
                      : folder.parent_path().filename() == "labels" ? folder.parent_path().parent_path()
                                                                    : folder;
    for (bool above_root = false;; folder = folder.parent_path()) {
      std::optional<YoloDataset> found;
      for (const std::string_view name : {"data.yaml", "data.yml", "dataset.yaml", "obj.names", "classes.txt"}) {
        const Path file = folder / name;
        if (!is_file(file) || (is_yaml(file) && !options_.read_yaml) || (above_root && name == "classes.txt")) continue;
        YoloDataset dataset = read_class_names(file, options_);
        require(!found || found->names == dataset.names, ErrorCode::invalid_file, file,
                " and another file in its folder name different classes; choose one (SceneOptions::names)");
        if (!found) found = std::move(dataset);
      }
      if (found || above_root) return found.value_or(YoloDataset{});
      above_root = folder == root;
    }
  }

  const SceneOptions& options_;
  std::map<Path, YoloDataset> datasets_;
};

}  // namespace graphdepth::detail
