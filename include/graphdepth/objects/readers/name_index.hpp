#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graphdepth/objects/readers/fields.hpp"

namespace graphdepth::detail {

/// Finds an image by a name that another file gives it, which may have more or fewer folders, or no extension.
class NameIndex {
  using Path = std::filesystem::path;

 public:
  /// Names are numbered from 0, in the order that they are added.
  void add(const std::string& name) {
    exact_.emplace(name, names_.size());
    by_stem_.emplace(without_image_extension(name).filename(), names_.size());
    names_.push_back(name);
  }

  std::optional<std::size_t> find_exactly(const std::string& name) const {
    const auto found = exact_.find(name);
    return found == exact_.end() ? std::nullopt : std::optional(found->second);
  }

  /// Refuses a name that fits several images.
  std::optional<std::size_t> find(const std::string& name) const {
    std::optional<std::size_t> match = find_exactly(name);
    if (match) return match;
    const auto [first, last] = by_stem_.equal_range(without_image_extension(name).filename());
    for (auto entry = first; entry != last; ++entry) {
      const std::string& other = names_[entry->second];
      if (!may_be_same(name, other)) continue;
      require(!match, "`", name, "` may be ", names_[match.value_or(0)], " or ", other, "; give its whole name");
      match = entry->second;
    }
    return match;
  }

 private:
  static bool may_be_same(const Path& a, const Path& b) {
    if (has_image_extension(a) && has_image_extension(b) && a.extension() != b.extension()) return false;
    const std::string folders_a = folders_of(a);
    const std::string folders_b = folders_of(b);
    return folders_a.ends_with(folders_b) || folders_b.ends_with(folders_a);
  }

  /// YOLO's `images` and `labels` mirror each other, so neither tells two images apart.
  static std::string folders_of(const Path& name) {
    std::string folders;
    for (const Path& part : name.parent_path().relative_path()) {
      if (!is_one_of(part.native(), {"images", "labels", "."})) folders += "/" + part.string();
    }
    return folders;
  }

  std::vector<std::string> names_;
  std::map<std::string, std::size_t> exact_;
  std::multimap<std::string, std::size_t> by_stem_;
};

}  // namespace graphdepth::detail
