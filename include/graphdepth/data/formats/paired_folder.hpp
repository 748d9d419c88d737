#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "graphdepth/data/sample.hpp"
#include "graphdepth/util/folder.hpp"

namespace graphdepth {
namespace detail {

/// A file's path without the tokens that say whether it is an image or depth, and what the last of those said.
struct FrameName {
  std::string frame;
  bool is_depth = false;

  explicit FrameName(std::filesystem::path relative) {
    const bool is_array = has_array_extension(relative);
    const std::string name = lower_case(relative.replace_extension().generic_string());
    for (const std::string_view token : split_words(name, "/_-. ")) {
      if (is_one_of(token, {"depth", "depths"})) {
        is_depth = true;
      } else if (is_one_of(token, {"rgb", "image", "images", "img", "color", "colors", "colour", "colours"})) {
        is_depth = false;
      } else if (token != "sync") {
        frame += text(token, "/");
      }
    }
    is_depth = is_depth || is_array;
  }
};

}  // namespace detail

/// Pairs the files under `folder` whose paths differ only in words such as `rgb` and `depth`, and in their extension.
inline SampleIndex read_paired_folder(const std::filesystem::path& folder) {
  struct Frame {
    std::vector<std::string> images, depths;
  };
  std::map<std::string, Frame> frames;
  for_each_file_under(folder, [&](const std::filesystem::path& file) {
    if (!has_image_extension(file) && !has_array_extension(file)) return;
    if (file.stem().extension() == ".sky") return;
    const detail::FrameName name(file.lexically_relative(folder));
    (name.is_depth ? frames[name.frame].depths : frames[name.frame].images).push_back(file);
  });
  SampleIndex listing;
  for (auto& [name, frame] : frames) {
    auto& [images, depths] = frame;
    if (depths.empty() && images.size() == 2 && lower_case_extension(images[1]) == ".png") {  // 1.jpg beside 1.png
      depths.push_back(images[1]);
      images.pop_back();
    }
    if (images.empty() || depths.empty()) {
      for (const auto& file : images.empty() ? depths : images) listing.unpaired.emplace_back(file);
      continue;
    }
    const auto& several = images.size() > 1 ? images : depths;
    require(several.size() == 1, ErrorCode::invalid_file, several.front(), " and ", several.back(),
            " belong to the same frame; move one away, or give a list of `image depth` lines");
    listing.samples.push_back({std::move(images[0]), std::move(depths[0])});
  }
  require(
      !listing.samples.empty(), ErrorCode::invalid_file, folder,
      " holds no image with a depth file; name them like rgb/1.jpg and ",
      "depth/1.png, or 1_rgb.jpg and 1_depth.png, or give a list of `image depth` lines. Unpack any archives first");
  return listing;
}

}  // namespace graphdepth
