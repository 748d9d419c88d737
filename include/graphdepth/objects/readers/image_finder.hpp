#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "graphdepth/objects/readers/fields.hpp"

namespace graphdepth::detail {

/// `path` with its last folder of the name `from` changed to `to`, or dropped if that is empty.
inline std::filesystem::path with_folder_renamed(const std::filesystem::path& path, const std::string& from,
                                                 const std::string& to) {
  std::string result = "/" + path.string() + "/";
  const std::size_t at = result.rfind("/" + from + "/");
  if (at != std::string::npos) result.replace(at, from.size() + 1, to.empty() ? "" : "/" + to);
  return result.substr(1, std::max<std::size_t>(result.size(), 2) - 2);
}

/// Finds each scene's image where the tools that write boxes leave it. Each folder is listed once.
class ImageFinder {
  using Path = std::filesystem::path;

 public:
  explicit ImageFinder(const Path& photos) : photos_(photos), is_single_(is_file(photos)) {
    require(photos.empty() || is_single_ || is_folder(photos), ErrorCode::io, "there is no image or folder ", photos);
  }

  bool is_single() const { return is_single_; }

  /// `folder` is absolute, and the scene's name starts there. The result is empty if there is no image.
  Path find(const ParsedScene& parsed, const Path& folder) {
    const Path name = parsed.scene.name;
    if (is_single_) {
      require(parsed.named_after_file || !has_image_extension(name) || name.stem() == photos_.stem(),
              "the boxes are for this image, but SceneOptions::photos is ", photos_);
      return photos_;
    }
    for (const Path& candidate : candidates(parsed, folder)) {
      if (Path image = image_at(candidate); !image.empty()) return image;
    }
    return {};
  }

 private:
  /// The most specific first.
  std::vector<Path> candidates(const ParsedScene& parsed, const Path& folder) const {
    const Path name = parsed.scene.name;
    const Path path = (photos_.empty() ? folder : photos_) / name;
    if (!photos_.empty()) return {path, photos_ / with_folder_renamed(name, "labels", "images")};
    const Path above = folder.parent_path();
    if (lower_case_extension(parsed.file) == ".txt") {
      // YOLO's data sets; ultralytics' predictions; KITTI; any other name for the labels' folder.
      return {path, with_folder_renamed(path, "labels", "images"), with_folder_renamed(path, "labels", ""),
              above / "image_2" / name, above / "images" / name};
    }
    // COCO's annotations/instances_val2017.json describes val2017/.
    const std::string stem = parsed.file.stem();
    const std::string split = stem.substr(stem.rfind('_') + 1);
    std::vector<Path> paths{path, folder / "images" / name, folder / "data" / name};
    if (folder.filename() == "annotations")
      paths.insert(paths.end(), {above / split / name, above / "images" / split / name});
    paths.insert(paths.end(), {above / "images" / name, above / "image_2" / name});
    return paths;
  }

  /// `path` may lack its extension.
  Path image_at(const Path& path) {
    if (has_image_extension(path) && is_file(path)) return path;
    const auto& images = images_in(path.parent_path());
    const auto [first, last] = images.equal_range(path.filename());
    if (first == last) return {};
    if (const auto second = std::next(first); second != last)
      fail("the boxes may be for ", first->second, " or ", second->second, "; remove or rename one");
    return first->second;
  }

  const std::multimap<std::string, Path>& images_in(const Path& folder) {
    const auto [listing, is_new] = listings_.try_emplace(folder);
    std::error_code error;
    if (!is_new) return listing->second;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      if (is_one_of(lower_case_extension(entry->path()), {".png", ".jpg", ".jpeg"}))
        listing->second.emplace(entry->path().stem(), entry->path());
    }
    return listing->second;
  }

  Path photos_;
  bool is_single_;
  std::map<std::string, std::multimap<std::string, Path>> listings_;  ///< Each folder's images, by their stems.
};

}  // namespace graphdepth::detail
