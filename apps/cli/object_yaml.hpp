#pragma once

#include <yaml-cpp/yaml.h>

#include <filesystem>
#include <graphdepth/objects/readers/options.hpp>
#include <graphdepth/util/file.hpp>

namespace graphdepth::cli {

/// Ultralytics' data.yaml, whose `names` is a list or a map from numbers.
inline YoloDataset read_yolo_yaml(const std::filesystem::path& path) {
  try {
    const YAML::Node root = YAML::Load(read_file(path));
    require(root.IsMap() && root["names"] && (root["names"].IsMap() || root["names"].IsSequence()),
            ErrorCode::invalid_file, path, " has no list of `names`, so it is not a YOLO data set");
    YoloDataset dataset;
    const YAML::Node names = root["names"];
    for (const auto& entry : names) {
      const Index number = names.IsMap() ? entry.first.as<Index>() : std::ssize(dataset.names);
      const auto name = names.IsMap() ? entry.second.as<std::string>() : entry.as<std::string>();
      require(dataset.names.emplace(number, name).second, ErrorCode::invalid_file, path, " names class ", number,
              " twice");
    }
    if (const YAML::Node shape = root["kpt_shape"])
      dataset.keypoint_values = Index{shape[0].as<int>()} * shape[1].as<int>();
    if (const YAML::Node folder = root["path"]; folder && folder.IsScalar()) dataset.root = folder.Scalar();
    return dataset;
  } catch (const YAML::Exception& error) {
    fail(ErrorCode::invalid_file, path, ", line ", std::max(error.mark.line, 0) + 1,
         ": it is not the YAML of a YOLO data set (", error.msg, ")");
  }
}

}  // namespace graphdepth::cli
