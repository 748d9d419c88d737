#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graphdepth/util/file.hpp"
#include "graphdepth/util/hash.hpp"
#include "graphdepth/util/strings.hpp"

namespace graphdepth {
namespace detail {

/// A size and a 64-bit hash. It notices edits, and is no defence against forgery.
inline std::string fingerprint(std::string_view bytes) { return text(bytes.size(), "-", hash_bytes(bytes)); }

/// Absolute, with links and dots resolved as far as the path exists.
inline std::filesystem::path resolved_path(const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::path full = std::filesystem::absolute(path.empty() ? "." : path, error);
  const std::filesystem::path resolved = std::filesystem::weakly_canonical(full, error);
  return error ? full.lexically_normal() : resolved;
}

}  // namespace detail

/// Which files an `OutputFolder` wrote, and from which input. Each folder lists its own in a hidden file that only
/// grows, so the list moves with the results and a kill cannot lose it. A folder's list is read once.
class OutputRecords {
 public:
  static constexpr const char* file_name = ".graphdepth-outputs";

  /// Whether a file is a result, unchanged since it was written. A search for inputs skips those.
  bool is_output(const std::filesystem::path& file) { return recorded_source(file).has_value(); }

  /// Whether a result was ever written under this name.
  bool is_listed(const std::filesystem::path& file) { return !records_of(file).empty(); }

  /// The `source_key` that a file's present contents were written with.
  std::optional<std::string> recorded_source(const std::filesystem::path& file) {
    const std::vector<Record>& records = records_of(file);
    std::error_code ignored;
    if (records.empty() || !is_regular_file(symlink_status(file, ignored))) return std::nullopt;
    const std::string fingerprint = detail::fingerprint(map_file(file).contents);
    std::optional<std::string> latest;
    for (const Record& record : records) {
      if (record.fingerprint == fingerprint) latest = record.source;
    }
    return latest;
  }

  /// An input's path from the result's folder, so that the two can be moved together.
  static std::string source_key(const std::filesystem::path& file, const std::filesystem::path& source) {
    if (source.empty()) return "-";
    return escaped(detail::resolved_path(source).lexically_relative(detail::resolved_path(file.parent_path())));
  }

  void add(const std::filesystem::path& file, const std::filesystem::path& source, const std::string& fingerprint) {
    const Record record{source_key(file, source), fingerprint};
    std::vector<Record>& records = records_of(file);
    if (!records.empty() && records.back() == record) return;
    // The line break comes first and the fingerprint last, so a line that was cut short matches nothing.
    const std::string line = text("\n", escaped(file.filename()), "\t", record.source, "\t", fingerprint);
    const detail::OpenFile list(std::fopen((file.parent_path() / file_name).c_str(), "ae"));
    detail::require_io(list && std::fputs(line.c_str(), list.get()) >= 0 && std::fflush(list.get()) == 0, "write",
                       file);
    records.push_back(record);
  }

 private:
  struct Record {
    std::string source, fingerprint;
    bool operator==(const Record&) const = default;
  };
  using RecordsByName = std::map<std::string, std::vector<Record>>;

  static std::string escaped(const std::string& name) {
    std::string field;
    for (const char letter : name) {
      field += letter == '\t' ? "\\t" : letter == '\n' ? "\\n" : std::string(letter == '\\' ? 2 : 1, letter);
    }
    return field;
  }

  static RecordsByName read_list(const std::filesystem::path& list) {
    RecordsByName records;
    std::error_code ignored;
    if (!is_regular_file(list, ignored)) return records;
    const std::string contents = read_file(list);
    for (const std::string_view line : detail::split_words(contents, "\n")) {
      const std::vector<std::string_view> fields = detail::split_words(line, "\t");
      if (fields.size() == 3)
        records[std::string(fields[0])].push_back({std::string(fields[1]), std::string(fields[2])});
    }
    return records;
  }

  std::vector<Record>& records_of(const std::filesystem::path& file) {
    const std::filesystem::path list = file.parent_path() / file_name;
    auto folder = folders_.find(list.string());
    if (folder == folders_.end()) folder = folders_.emplace(list.string(), read_list(list)).first;
    return folder->second[escaped(file.filename())];
  }

  std::map<std::string, RecordsByName> folders_;
};

}  // namespace graphdepth
