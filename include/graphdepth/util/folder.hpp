#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "graphdepth/core/error.hpp"
#include "graphdepth/util/strings.hpp"

namespace graphdepth {

inline std::string lower_case_extension(const std::filesystem::path& path) {
  return detail::lower_case(path.extension().string());
}

/// Includes formats that cannot be read, so that they are refused by name and not passed over.
inline bool has_image_extension(const std::filesystem::path& path) {
  return detail::is_one_of(lower_case_extension(path),
                           {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".heic", ".heif", ".avif", ".webp", ".tif",
                            ".tiff", ".dng", ".exr", ".bmp", ".gif", ".jxl"});
}

inline bool has_array_extension(const std::filesystem::path& path) {
  return detail::is_one_of(lower_case_extension(path), {".npy", ".pfm"});
}

/// With any folders above it that are missing.
inline void make_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  require(!error, "cannot make the folder ", folder, ": ", error.message());
}

/// Visits every file in a folder and below it, in order, but for hidden files and what archivers and file managers
/// leave. It holds one folder's names at a time.
template <class Visit>
void for_each_file_under(const std::filesystem::path& folder, const Visit& visit) {
  namespace fs = std::filesystem;
  std::vector<std::pair<std::string, bool>> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    if (name.starts_with('.') || detail::is_one_of(name, {"__MACOSX", "@eaDir"})) continue;
    entries.emplace_back(name, entry->is_directory(error));
    if (error == std::errc::no_such_file_or_directory) error.clear();  // a broken link is refused when it is read
    if (error) break;
  }
  require(!error, "cannot list ", folder, ": ", error.message());
  std::sort(entries.begin(), entries.end());
  for (const auto& [name, is_folder] : entries)
    is_folder ? for_each_file_under(folder / name, visit) : visit(folder / name);
}

inline std::vector<std::filesystem::path> files_under(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  for_each_file_under(folder, [&](const std::filesystem::path& file) { files.push_back(file); });
  return files;
}

}  // namespace graphdepth
