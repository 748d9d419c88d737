#pragma once

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "graphdepth/core/error.hpp"
#include "graphdepth/util/system.hpp"

namespace graphdepth {

/// Larger images, depth files and lists are refused unread.
inline constexpr std::size_t max_file_bytes = (std::size_t{1} << 31) - 1;

namespace detail {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using OpenFile = std::unique_ptr<std::FILE, CloseFile>;

inline void require_io(bool succeeded, const char* action, const std::filesystem::path& path) {
  if (!succeeded) fail(ErrorCode::io, "cannot ", action, " ", path, ": ", std::generic_category().message(errno));
}

/// A file to read, and its size.
inline std::pair<OpenFile, std::size_t> open_to_read(const std::filesystem::path& path) {
  std::error_code error;
  const std::size_t size = std::filesystem::file_size(path, error);
  if (error == std::errc::not_supported)
    fail(ErrorCode::io, "cannot read ", path, ": it is not an ordinary file; save it as one");
  if (error) fail(ErrorCode::io, "cannot read ", path, ": ", error.message());
  OpenFile file(std::fopen(path.c_str(), "rb"));
  require_io(file != nullptr, "read", path);
  return {std::move(file), size};
}

}  // namespace detail

inline std::string read_file(const std::filesystem::path& path) {
  const auto [file, size] = detail::open_to_read(path);
  require(size <= max_file_bytes, ErrorCode::invalid_file, path, " has ", size, " bytes, and the limit is ",
          max_file_bytes);
  std::string contents(size, '\0');
  contents.resize(std::fread(contents.data(), 1, size, file.get()));
  detail::require_io(std::ferror(file.get()) == 0, "read", path);
  return contents;
}

/// A file's contents, which are read from the disk as they are used. They last as long as `pages`.
struct MappedFile {
  std::shared_ptr<const void> pages;
  std::string_view contents;
};

inline MappedFile map_file(const std::filesystem::path& path) {
  const auto [file, size] = detail::open_to_read(path);
  if (size == 0) return {};
  const auto pages = system::map_file(file.get(), size);
  detail::require_io(pages != nullptr, "read", path);
  return {pages, {static_cast<const char*>(pages.get()), size}};
}

/// Replaces a file in one move. Until `commit` succeeds, a kill or a full disk leaves the old file as it was.
class AtomicFile {
 public:
  /// Ends the name of a file in the making. Only a killed process leaves one behind.
  static constexpr std::string_view unfinished_extension = ".unfinished";

  explicit AtomicFile(std::filesystem::path path) : path_(std::move(path)) {
    for (int attempt = 0; !file_; ++attempt) {
      unfinished_ = text(path_, ".", attempt, unfinished_extension);
      file_.reset(std::fopen(unfinished_.c_str(), "wbx"));
      detail::require_io(file_ || errno == EEXIST, "write", path_);
    }
  }
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile() {
    if (file_) std::remove(unfinished_.c_str());
  }

  void write(std::string_view bytes) {
    if (bytes.empty()) return;
    detail::require_io(std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size(), "write", path_);
  }

  void commit() {
    detail::require_io(system::flush_to_disk(file_.get()), "write", path_);
    detail::require_io(std::rename(unfinished_.c_str(), path_.c_str()) == 0, "write", path_);
    file_.reset();
    system::flush_folder(path_.has_parent_path() ? path_.parent_path().c_str() : ".");
  }

 private:
  std::filesystem::path path_;
  std::string unfinished_;
  detail::OpenFile file_;
};

inline void write_file(const std::filesystem::path& path, std::string_view contents) {
  AtomicFile file(path);
  file.write(contents);
  file.commit();
}

}  // namespace graphdepth
