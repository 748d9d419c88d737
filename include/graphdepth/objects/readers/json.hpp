#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "graphdepth/objects/readers/coco.hpp"
#include "graphdepth/objects/readers/columns.hpp"

namespace graphdepth::detail {

/// The list that ultralytics' `to_json()` gives for one image. People who join several add a key that tells them apart.
inline std::vector<ParsedScene> read_ultralytics_json(const std::filesystem::path& path, const json::Value& root,
                                                      const SceneOptions& options) {
  ScenesByImage scenes(path, "object");
  const auto read_entry = [&](const json::Value& entry, Index row) {
    const Box box = json::corner_box(json::member(entry, "box"));
    Detection object = json::detection(entry, json::name(entry, "name"), box, row);
    ImageKey image;
    for (const auto& item : entry.items()) {
      if (is_one_of(item.key(), {"name", "class", "confidence", "box"})) continue;
      const Column meaning = column_meaning(item.key());
      if (identifies_image(meaning)) image.add(meaning, json::name(entry, item.key().c_str()));
    }
    scenes.named(image).objects.push_back(std::move(object));
  };
  Index row = 0;
  for (const json::Value& entry : root) {
    ++row;
    try_item(options, [&] { read_entry(entry, row); }, path, ", object ", row);
  }
  if (root.empty()) scenes.named({});
  return scenes.finish();
}

inline std::vector<ParsedScene> read_json_boxes(const std::filesystem::path& path, const SceneOptions& options) {
  const json::Value root = json::parse_file(path);
  require(root.is_array() || (json::has(root, "annotations") && root.at("annotations").is_array()),
          ErrorCode::invalid_file, path,
          " is neither a COCO data set with `annotations`, nor a list of COCO's or ultralytics' results");
  const bool is_ultralytics = root.is_array() && (root.empty() || json::has(root.front(), "box"));
  return is_ultralytics ? read_ultralytics_json(path, root, options) : CocoReader::read(path, root, options);
}

}  // namespace graphdepth::detail
