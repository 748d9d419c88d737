#pragma once

#include <filesystem>
#include <string>
#include <unordered_set>
#include <utility>

#include "graphdepth/data/formats/dense_depth.hpp"
#include "graphdepth/data/formats/eth3d.hpp"
#include "graphdepth/data/formats/kitti.hpp"
#include "graphdepth/data/formats/mid_air.hpp"
#include "graphdepth/data/formats/paired_folder.hpp"
#include "graphdepth/data/formats/whu.hpp"

namespace graphdepth {

/// An absolute path with no dots or final slash, whose folders' names a layout can go by.
inline std::filesystem::path full_path(const std::filesystem::path& path) {
  const std::filesystem::path full = absolute(path).lexically_normal();
  return full.has_filename() ? full : full.parent_path();
}

/// The published data set that a depth file belongs to, or null. It takes a `full_path`.
inline const formats::DatasetFormat* published_format(const std::filesystem::path& depth) {
  using namespace formats;
  for (const DatasetFormat* layout :
       {&whu, &whu_stereo, &two_view, &multi_view, &mid_air, &kitti, &kitti_selection, &dense_depth}) {
    if (layout->holds(depth)) return layout;
  }
  return nullptr;
}

/// The half of `folder` that `purpose` asks for, if it is split, so that nobody trains on a test set by accident.
inline std::filesystem::path part_of(const std::filesystem::path& folder, SplitKind purpose) {
  for (const auto& [training, testing] : {std::pair{"train", "test"}, {"train", "val"}, {"nyu2_train", "nyu2_test"}}) {
    if (!formats::is_present(folder / training) || !formats::is_present(folder / testing)) continue;
    return folder / (purpose == SplitKind::training ? training : testing);
  }
  return folder;
}

/// The samples of whatever published sets are in a folder, or else its pairs.
inline SampleIndex read_folder(const std::filesystem::path& folder, const DataOptions& options = {}) {
  SampleIndex listing;
  std::unordered_set<std::string> images;  // Mid-Air has two depth files for each.
  std::filesystem::path missing;
  const auto add = [&](const std::filesystem::path& file) {
    const formats::DatasetFormat* layout =
        has_image_extension(file) || has_array_extension(file) ? published_format(file) : nullptr;
    if (layout == nullptr) return;
    const std::filesystem::path image = layout->image_for(file, options);
    if (image.empty() || !images.insert(image).second) return;
    if (formats::is_present(image)) return listing.samples.push_back({image, file});
    listing.unpaired.push_back(file);
    missing = image;
  };
  for_each_file_under(full_path(folder), add);
  // ETH3D's two-view truth is a download of its own.
  if (const std::filesystem::path truth = full_path(folder) += "_gt"; images.empty() && formats::is_present(truth)) {
    for_each_file_under(truth, add);
  }
  if (images.empty()) return read_paired_folder(folder);
  require(!listing.samples.empty(), folder, " holds depth but not its images, such as ", missing,
          "; unpack them there. KITTI's raw set may be elsewhere (DataOptions::root)");
  return listing;
}

}  // namespace graphdepth
