#pragma once

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "graphdepth/objects/readers/fields.hpp"
#include "graphdepth/util/file.hpp"

namespace graphdepth::detail {

/// COCO's JSON: a whole data set, or a detector's list of results beside the data set that names its images and
/// classes. An annotation may have a `distance`, and an image a `focal`.
class CocoFile {
 public:
  static std::vector<Scene> read(const std::filesystem::path& path, const std::filesystem::path& names) {
    CocoFile file;
    const Json root = parse(path);
    const Json other = root.is_array() && !names.empty() ? parse(names) : Json();
    require(root.is_array() || (root.is_object() && root.contains("annotations")), path,
            " has no `annotations`, so it is not in COCO's format");
    const Json& catalogue = root.is_array() ? other : root;
    const std::filesystem::path& catalogue_path = root.is_array() ? names : path;
    for_each(catalogue_path, "image", list_in(catalogue, "images"),
             [&](const Json& image, Index) { file.read_image_entry(image); });
    for_each(catalogue_path, "category", list_in(catalogue, "categories"), [&](const Json& category, Index) {
      file.classes_[key_of(category.at("id"))] = name_in(category, "name");
    });
    for_each(path, "annotation", root.is_array() ? root : root.at("annotations"),
             [&](const Json& annotation, Index number) { file.read_annotation(annotation, number); });
    return std::move(file.scenes_);
  }

 private:
  using Json = nlohmann::json;

  static Json parse(const std::filesystem::path& path) {
    try {
      return Json::parse(read_file(path));
    } catch (const Json::exception& error) {
      fail(path, " is not JSON in UTF-8: ", std::string(error.what()).substr(0, 200));
    }
  }

  static const Json& list_in(const Json& object, const char* key) {
    static const Json none = Json::array();
    return object.is_object() && object.contains(key) ? object.at(key) : none;
  }

  static void for_each(const std::filesystem::path& path, const char* noun, const Json& list, const auto& read_one) {
    Index number = 0;
    try {
      for (const Json& item : list) read_one(item, ++number);
    } catch (const std::exception& error) {
      fail(path, ", ", noun, " ", number, ": ", std::string(error.what()));
    }
  }

  /// 7, 7.0 and "7" are one id.
  static std::string key_of(const Json& id) {
    require(id.is_string() || id.is_number(), "an id is ", id.type_name(), ", not a number or a name");
    return id.is_string() ? id.get<std::string>() : significant(id.get<double>(), 17);
  }

  static std::string name_in(const Json& object, const char* key) {
    require(has(object, key) && object.at(key).is_string(), "it has no `", key, "`");
    std::string name(trimmed(object.at(key).get_ref<const std::string&>()));
    require(name.find_first_of("\0\r\n", 0, 3) == std::string::npos, "its `", key, "` holds a line break or a NUL");
    return name;
  }

  static double number_of(const Json& value, const char* field) {
    return value.is_number() ? value.get<double>()
                             : number_in(value.is_string() ? value.get<std::string>() : value.dump(), field);
  }
  static bool has(const Json& object, const char* key) { return object.contains(key) && !object.at(key).is_null(); }

  Scene& scene_with(const Json& id) {
    const auto [found, is_new] = scene_of_.emplace(key_of(id), scenes_.size());
    if (is_new) scenes_.push_back({.camera = {}, .name = found->first});
    return scenes_[found->second];
  }

  void read_image_entry(const Json& image) {
    Scene& scene = scene_with(image.at("id"));
    if (has(image, "file_name")) scene.image_path = scene.name = name_in(image, "file_name");
    if (has(image, "focal")) scene.camera.focal = positive(number_of(image.at("focal"), "focal"), "focal length");
    if (!has(image, "width")) return;
    scene.camera.picture = {whole_pixels(number_of(image.at("height"), "height"), "height"),
                            whole_pixels(number_of(image.at("width"), "width"), "width")};
  }

  void read_annotation(const Json& annotation, Index number) {
    if (has(annotation, "iscrowd") && (annotation.at("iscrowd") == 1 || annotation.at("iscrowd") == true)) return;
    const Json& bbox = annotation.at("bbox");
    require(bbox.is_array() && bbox.size() == 4, "its bbox is not [left, top, width, height]");
    const double left = number_of(bbox[0], "left");
    const double top = number_of(bbox[1], "top");
    const Box box{left, top, left + number_of(bbox[2], "width"), top + number_of(bbox[3], "height")};
    const std::string category = key_of(annotation.at("category_id"));
    require(
        classes_.contains(category), "category ", category,
        " has no name; for a list of results, give the data set's JSON with its `categories` (SceneOptions::names)");
    Detection object{classes_.at(category), with_area(box), {}, number};
    if (has(annotation, "distance"))
      object.distance = positive(number_of(annotation.at("distance"), "distance"), "distance");
    scene_with(annotation.at("image_id")).objects.push_back(std::move(object));
  }

  std::map<std::string, std::string> classes_;
  std::map<std::string, std::size_t> scene_of_;
  std::vector<Scene> scenes_;
};

}  // namespace graphdepth::detail
