#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "graphdepth/core/error.hpp"
#include "graphdepth/io/words.hpp"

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

/// Every file in a folder and below it, sorted, without hidden files and what archivers and file managers leave.
inline std::vector<std::filesystem::path> files_under(const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  std::vector<fs::path> files;
  std::error_code error;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink, error);
  for (; !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    if (name.starts_with('.') || detail::is_one_of(name, {"__MACOSX", "@eaDir"})) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory(error)) {
      files.push_back(entry->path());
    }
    if (error == std::errc::no_such_file_or_directory) error.clear();  // a broken link is refused when it is read
  }
  require(!error, "cannot list ", folder, ": ", error.message());
  std::sort(files.begin(), files.end());
  return files;
}

}  // namespace graphdepth
