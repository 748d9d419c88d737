#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "graphdepth/core/function_ref.hpp"
#include "graphdepth/util/folder.hpp"
#include "graphdepth/util/output_records.hpp"

namespace graphdepth {

struct OutputOptions {
  bool overwrite = false;  ///< Also replace foreign files, changed results, and other inputs' results.
};

/// A folder of results, locked while this lives. It replaces only a file that it wrote from the same input, and that
/// nobody has changed since. Several threads may write different files at once.
///
/// A `name` is relative to the folder, and may include subfolders. A `source` is the input that the file is made from,
/// or empty if there is none.
class OutputFolder {
 public:
  using Path = std::filesystem::path;

  explicit OutputFolder(Path folder, const OutputOptions& options = {})
      : folder_(std::move(folder)), options_(options) {
    const Path place = folder_.empty() ? "." : folder_;
    make_folder(place);
    lock_.reset(std::fopen((place / OutputRecords::file_name).c_str(), "ae"));
    detail::require_io(lock_ != nullptr, "write in", place);
    require(system::try_lock(lock_.get()), ErrorCode::already_exists, "another run is writing in ", place,
            "; wait for it, or choose another folder");
  }

  const Path& path() const { return folder_; }

  /// Throws what `write` would refuse with, so that a caller can ask before it does the work.
  void check(const Path& name, const Path& source) const {
    namespace fs = std::filesystem;
    const Path file = folder_ / name;
    std::error_code ignored;
    const fs::file_status status = symlink_status(file, ignored);
    if (!exists(status)) return;
    require(!is_directory(status), ErrorCode::already_exists, "cannot write ", file, ": it is a folder");
    require(is_symlink(status) || !equivalent(file, source, ignored), ErrorCode::already_exists, file,
            " is the input itself; choose another folder");
    if (options_.overwrite) return;
    const auto refuse = [&](const auto&... reason) {
      fail(ErrorCode::already_exists, file, reason...,
           "; choose another folder, or allow replacing it (OutputOptions::overwrite)");
    };
    const std::lock_guard lock(mutex_);
    if (!records_.is_listed(file)) refuse(" exists, and is not a recorded result of graphdepth");
    const std::optional<std::string> recorded = records_.recorded_source(file);
    if (!recorded) refuse(" has changed since graphdepth wrote it");
    if (recorded != OutputRecords::source_key(file, source)) {
      refuse(" is the result of another input, ", (file.parent_path() / recorded.value_or("")).lexically_normal());
    }
    if ((status.permissions() & fs::perms::owner_write) == fs::perms::none) refuse(" is write-protected");
  }

  /// Has `produce` write a hidden file at the path that it is given, and moves that into place. Returns the result's
  /// path.
  Path write(const Path& name, const Path& source, FunctionRef<void(const Path&)> produce) {
    check(name, source);
    Path file = folder_ / name;
    if (file.has_parent_path()) make_folder(file.parent_path());
    const StagedFile staged(file);
    try {
      produce(staged.path);
    } catch (const Error& error) {
      std::string message = error.what();
      if (const auto at = message.find(staged.path.string()); at != std::string::npos)
        message.replace(at, staged.path.string().size(), file.string());
      fail(error.code(), message);
    }
    // Recorded before the move, so that a kill leaves either the old result or the new, and both are known.
    add_record(file, source, staged.path);
    detail::require_io(std::rename(staged.path.c_str(), file.c_str()) == 0, "write", file);
    return file;
  }

  Path write_bytes(const Path& name, const Path& source, std::string_view contents) {
    return write(name, source, [&](const Path& path) { write_file(path, contents); });
  }

  /// Records a file that the caller has put there itself, after a `check`.
  void record(const Path& name, const Path& source) { add_record(folder_ / name, source, folder_ / name); }

 private:
  /// Its name follows from the result's, so that the next run clears what a killed one left.
  struct StagedFile {
    explicit StagedFile(const Path& file)
        : path(file.parent_path() / text(".graphdepth-", detail::fingerprint(file.filename().string()))) {
      std::remove(text(path, ".0", AtomicFile::unfinished_extension).c_str());
    }
    StagedFile(const StagedFile&) = delete;
    StagedFile& operator=(const StagedFile&) = delete;
    ~StagedFile() { std::remove(path.c_str()); }

    Path path;
  };

  void add_record(const Path& file, const Path& source, const Path& contents) {
    const std::string fingerprint = detail::fingerprint(map_file(contents).contents);
    const std::lock_guard lock(mutex_);
    records_.add(file, source, fingerprint);
  }

  Path folder_;
  OutputOptions options_;
  detail::OpenFile lock_;
  mutable std::mutex mutex_;
  mutable OutputRecords records_;
};

}  // namespace graphdepth
