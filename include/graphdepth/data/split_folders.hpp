#pragma once

// Keeps a folder's train, val and test splits apart, at whichever level their folders are.

#include <algorithm>
#include <filesystem>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "graphdepth/data/formats/registry.hpp"

namespace graphdepth {
namespace detail {

/// The split that a folder's name gives: `val`, `Kite_test`, `train2017` or `test_images`, but not `train_station`.
inline std::optional<SplitKind> split_named(const std::filesystem::path& folder) {
  const std::string name = lower_case(folder.string());
  const std::vector<std::string_view> tokens = split_words(name, "_-. 0123456789");
  for (const std::string_view token : tokens | std::views::reverse) {
    if (is_one_of(token, {"train", "training", "trainset"})) return SplitKind::training;
    if (is_one_of(token, {"val", "valid", "validation", "valset"})) return SplitKind::validation;
    if (is_one_of(token, {"test", "testing", "testset"})) return SplitKind::testing;
    if (!is_one_of(token, {"rgb", "image", "images", "img", "color", "colors", "colour", "colours", "depth", "depths",
                           "gt", "data", "set", "split", "frames"})) {
      break;
    }
  }
  return std::nullopt;
}

/// Of several on a path the held-out one counts, as in training/val.
inline std::optional<SplitKind> split_of(const std::filesystem::path& relative_folder) {
  std::optional<SplitKind> split;
  for (const std::filesystem::path& folder : relative_folder) split = std::max(split, split_named(folder));
  return split;
}

/// Validation and testing each prefer their own split, and make do with the other's.
inline SplitKind held_out_for(SplitKind purpose, bool has_validation, bool has_test) {
  if (has_validation && has_test) return purpose;
  return has_test ? SplitKind::testing : SplitKind::validation;
}

}  // namespace detail

/// The subfolder that `purpose` asks for if `folder` is split at its top, so that the others need not be searched.
inline std::filesystem::path split_folder(const std::filesystem::path& folder, SplitKind purpose) {
  const bool has_validation = formats::is_present(folder / "val");
  const bool has_test = formats::is_present(folder / "test");
  if (!formats::is_present(folder / "train") || !(has_validation || has_test)) return folder;
  if (purpose == SplitKind::training) return folder / "train";
  return folder / (detail::held_out_for(purpose, has_validation, has_test) == SplitKind::testing ? "test" : "val");
}

/// Leaves out the samples below `folder` that belong to another split. Those in no split's folder are for training.
inline void keep_split(SampleIndex& listing, const std::filesystem::path& folder, SplitKind purpose) {
  const std::filesystem::path root = full_path(folder);
  std::vector<SplitKind> splits;
  std::string_view last_folder;
  for (const SampleFiles& files : listing.samples) {
    const std::string_view parent = std::string_view(files.depth).substr(0, files.depth.rfind('/') + 1);
    splits.push_back(!splits.empty() && parent == last_folder
                         ? splits.back()
                         : detail::split_of(full_path(parent).lexically_relative(root)).value_or(SplitKind::training));
    last_folder = parent;
  }
  const std::set<SplitKind> present(splits.begin(), splits.end());
  if (present.size() < 2) return;
  const SplitKind wanted = purpose == SplitKind::training
                               ? purpose
                               : detail::held_out_for(purpose, present.contains(SplitKind::validation),
                                                      present.contains(SplitKind::testing));
  require(present.contains(wanted), ErrorCode::invalid_file, folder,
          " holds only validation and test folders; to train on one of them, give that folder or a list");
  std::vector<SampleFiles> kept;
  for (auto [files, split] : std::views::zip(listing.samples, splits)) {
    if (split == wanted) kept.push_back(std::move(files));
  }
  listing.in_other_splits = std::ssize(listing.samples) - std::ssize(kept);
  listing.samples = std::move(kept);
}

}  // namespace graphdepth
