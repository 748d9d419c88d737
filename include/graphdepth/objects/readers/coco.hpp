#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "graphdepth/objects/readers/json_fields.hpp"
#include "graphdepth/objects/readers/name_index.hpp"

namespace graphdepth::detail {

/// COCO's JSON: a whole data set, or a detector's list of results beside the data set that names its images and
/// classes. An annotation may have a `distance`, and an image a `focal`.
class CocoReader {
  using Path = std::filesystem::path;

 public:
  static std::vector<ParsedScene> read(const Path& path, const json::Value& root, const SceneOptions& options) {
    CocoReader reader(path);
    const bool is_results = root.is_array();
    if (!is_results) {
      reader.read_dataset(path, root);
    } else if (!options.names.empty()) {
      require(lower_case_extension(options.names) == ".json", ErrorCode::invalid_file, path,
              " does not say whether its categories count from 0, from 1 or by COCO's ids, so SceneOptions::names ",
              "must be the data set's JSON, not ", options.names);
      reader.read_dataset(options.names, json::parse_file(options.names));
      reader.ids_are_stems_ = reader.has_stems_for_ids(root);
    }
    Index row = 0;
    for (const json::Value& annotation : is_results ? root : root.at("annotations")) {
      ++row;
      try_item(options, [&] { reader.read_annotation(annotation, row); }, path, ", annotation ", row);
    }
    return std::move(reader.scenes_);
  }

 private:
  explicit CocoReader(Path path) : path_(std::move(path)) {}

  void read_dataset(const Path& path, const json::Value& root) {
    const auto for_each = [&](const char* key, const auto& read_entry) {
      Index number = 0;
      try {
        for (const json::Value& entry : json::list(root, key)) {
          ++number;
          read_entry(entry);
        }
      } catch (const Error& error) {
        fail_in_file(error, path, ", `", key, "`, entry ", number);
      }
    };
    for_each("images", [&](const json::Value& image) { read_image_entry(image); });
    for_each("categories", [&](const json::Value& category) {
      const std::string name = json::name(category, "name");
      const auto [entry, is_new] = classes_.emplace(json::name(category, "id"), name);
      require(entry->second == name, "`", entry->second, "` has the id ", entry->first, " too");
    });
    lists_images_ = !scenes_.empty();
  }

  void read_image_entry(const json::Value& image) {
    const std::string id = json::name(image, "id");
    const std::string name = json::has(image, "file_name") ? portable_name(json::name(image, "file_name")) : id;
    const auto [entry, is_new] = scene_of_id_.emplace(id, scenes_.size());
    if (!is_new) {
      const std::string& other = scenes_[entry->second].scene.name;
      require(other == name, "both ", other, " and ", name, " have the id ", id);
      return;
    }
    if (const auto number = parse_number<std::uint64_t>(Path(name).stem().string()))
      scenes_of_numeric_stem_.emplace(text(*number), scenes_.size());
    Camera& camera = add_scene(name).camera;
    camera.focal = json::optional_number(image, "focal");
    const double width = json::optional_number(image, "width").value_or(0);
    const double height = json::optional_number(image, "height").value_or(0);
    if (width != 0 || height != 0) camera.picture = {whole_pixels(height, "height"), whole_pixels(width, "width")};
  }

  Scene& add_scene(const std::string& name) {
    names_.add(name);
    scenes_.push_back({.scene = {.camera = {}, .name = name}, .file = path_, .row_noun = "annotation"});
    return scenes_.back().scene;
  }

  /// Ultralytics writes each file's stem as its `image_id`, as a number if it is one. An id that the data set lacks
  /// shows this, and then the ids that it does have are stems as well.
  bool has_stems_for_ids(const json::Value& results) const {
    return std::ranges::any_of(results, [&](const json::Value& result) {
      if (!json::has(result, "image_id") || json::has(result, "file_name")) return false;
      const json::Value& value = result.at("image_id");
      if (!value.is_number() && !value.is_string()) return false;
      const std::string id = value.is_string() ? value.get<std::string>() : json::name(result, "image_id");
      return !scene_of_id_.contains(id) && scene_of_stem(id);
    });
  }

  std::optional<std::size_t> scene_of_stem(const std::string& stem) const {
    if (scenes_of_numeric_stem_.count(stem) == 1) return scenes_of_numeric_stem_.find(stem)->second;
    return names_.find(stem);
  }

  /// A result's own `file_name` outranks its id, which the detector may have made up.
  Scene& scene_of(const json::Value& annotation) {
    if (json::has(annotation, "file_name")) {
      const std::string name = portable_name(json::name(annotation, "file_name"));
      const std::optional<std::size_t> index = lists_images_ ? names_.find(name) : names_.find_exactly(name);
      return index ? scenes_[*index].scene : add_scene(name);
    }
    const std::string id = json::name(annotation, "image_id");
    if (!lists_images_ && scene_of_id_.emplace(id, scenes_.size()).second) return add_scene(id);
    std::optional<std::size_t> index;
    if (ids_are_stems_) {
      index = scene_of_stem(id);
    } else if (scene_of_id_.contains(id)) {
      index = scene_of_id_.at(id);
    }
    require(index.has_value(), "the data set has no image with the ", ids_are_stems_ ? "name " : "id ", id);
    return scenes_[index.value_or(0)].scene;
  }

  static Box box_of(const json::Value& annotation) {
    std::vector<double> numbers;
    for (const json::Value& value : json::list(annotation, "bbox")) numbers.push_back(json::number(value, "bbox"));
    if (numbers.empty() && json::has(annotation, "segmentation") && annotation.at("segmentation").is_array()) {
      for (const json::Value& polygon : annotation.at("segmentation")) {
        require(polygon.is_array() && polygon.size() % 2 == 0, "its `segmentation` is not a list of polygons");
        for (const json::Value& value : polygon) numbers.push_back(json::number(value, "segmentation"));
      }
      if (!numbers.empty()) return polygon_bounds(numbers);
    }
    require(numbers.size() == 4, "it has no `bbox` of [left, top, width, height]");
    require(json::optional_number(annotation, "bbox_mode").value_or(1) == 1,
            "its `bbox_mode` is not 1, which is COCO's [left, top, width, height]");
    return {numbers[0], numbers[1], numbers[0] + numbers[2], numbers[1] + numbers[3]};
  }

  std::string class_of(const json::Value& annotation) const {
    if (json::has(annotation, "category_name")) return json::name(annotation, "category_name");
    const std::string category = json::name(annotation, "category_id");
    require(
        classes_.contains(category), "category ", category,
        " has no name; for a list of results, give the data set's JSON with its `categories` (SceneOptions::names)");
    return classes_.at(category);
  }

  void read_annotation(const json::Value& annotation, Index row) {
    if (json::has(annotation, "iscrowd") && (annotation.at("iscrowd") == 1 || annotation.at("iscrowd") == true)) return;
    std::string label = class_of(annotation);
    Detection object = json::detection(annotation, std::move(label), box_of(annotation), row);
    scene_of(annotation).objects.push_back(std::move(object));
  }

  Path path_;
  std::map<std::string, std::string> classes_;
  std::map<std::string, std::size_t> scene_of_id_;
  std::multimap<std::string, std::size_t> scenes_of_numeric_stem_;
  NameIndex names_;
  std::vector<ParsedScene> scenes_;
  bool lists_images_ = false, ids_are_stems_ = false;
};

}  // namespace graphdepth::detail
