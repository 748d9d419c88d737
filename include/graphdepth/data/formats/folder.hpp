#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <unordered_set>

#include "graphdepth/data/formats/paired_folder.hpp"
#include "graphdepth/data/formats/registry.hpp"

namespace graphdepth {

/// The samples of whatever published sets are in a folder, or else its pairs.
inline SampleIndex read_folder(const std::filesystem::path& folder, const DataOptions& options = {}) {
  SampleIndex listing;
  formats::ImageSearch search(options.root);
  std::unordered_set<std::string> images;  // Mid-Air has two depth files for each.
  std::filesystem::path missing;
  const auto add = [&](const std::filesystem::path& file) {
    if (!has_image_extension(file) && !has_array_extension(file)) return;
    const auto format = std::ranges::find_if(
        formats::all, [&](const auto* each) { return each->image_for != nullptr && each->holds(file); });
    if (format == formats::all.end()) return;
    const std::filesystem::path image = (*format)->image_for(file, search);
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
  require(!listing.samples.empty(), ErrorCode::invalid_file, folder, " holds depth but not its images, such as ",
          missing, "; unpack them there. KITTI's raw set may be elsewhere (DataOptions::root)");
  return listing;
}

}  // namespace graphdepth
