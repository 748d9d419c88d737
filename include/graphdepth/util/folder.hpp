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
  return detail::is_one_of(
      lower_case_extension(path),
      {".jpg",  ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".ppm", ".pgm", ".pnm", ".heic", ".heif", ".hif",
       ".avif", ".webp", ".tif", ".tiff", ".dng", ".exr", ".bmp", ".gif", ".tga", ".psd",  ".jxl"});
}

inline bool has_array_extension(const std::filesystem::path& path) {
  return detail::is_one_of(lower_case_extension(path), {".npy", ".npz", ".pfm"});
}

/// With any folders above it that are missing.
inline void make_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  require(!error, ErrorCode::io, "cannot make the folder ", folder, ": ", error.message());
}

namespace detail {

/// The names in a folder, in order, each with whether it is a folder. Leaves out hidden files and archivers' litter.
inline std::vector<std::pair<std::string, bool>> list_folder(const std::filesystem::path& folder,
                                                             std::error_code& error) {
  namespace fs = std::filesystem;
  std::vector<std::pair<std::string, bool>> entries;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    if (name.starts_with('.') || is_one_of(name, {"__MACOSX", "@eaDir"})) continue;
    std::error_code ignored;  // A broken link is refused when it is read.
    entries.emplace_back(name, entry->is_directory(ignored));
  }
  std::sort(entries.begin(), entries.end());
  return entries;
}

template <class Visit, class OnError>
void walk_folder(const std::filesystem::path& folder, const Visit& visit, const OnError& on_error,
                 std::vector<std::filesystem::path>& ancestors) {
  std::error_code error;
  const std::filesystem::path resolved = std::filesystem::canonical(folder, error);
  if (std::find(ancestors.begin(), ancestors.end(), resolved) != ancestors.end()) return;  // A link back up the tree.
  const auto entries = list_folder(folder, error);
  if (error) return on_error(folder, Error(ErrorCode::io, text("cannot list ", folder, ": ", error.message())));
  ancestors.push_back(resolved);
  for (const auto& [name, is_folder] : entries) {
    if (is_folder) {
      walk_folder(folder / name, visit, on_error, ancestors);
    } else {
      visit(folder / name);
    }
  }
  ancestors.pop_back();
}

}  // namespace detail

/// Visits every file in a folder and below it, in order, but for hidden files and what archivers and file managers
/// leave. A folder that cannot be listed goes to `on_error(folder, error)`, and the walk goes on.
template <class Visit, class OnError>
void for_each_file_under(const std::filesystem::path& folder, const Visit& visit, const OnError& on_error) {
  std::vector<std::filesystem::path> ancestors;
  detail::walk_folder(folder, visit, on_error, ancestors);
}

template <class Visit>
void for_each_file_under(const std::filesystem::path& folder, const Visit& visit) {
  for_each_file_under(folder, visit, [](const std::filesystem::path& /*folder*/, const Error& error) {
    fail(error.code(), error.what());
  });
}

inline std::vector<std::filesystem::path> files_under(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  for_each_file_under(folder, [&](const std::filesystem::path& file) { files.push_back(file); });
  return files;
}

}  // namespace graphdepth
