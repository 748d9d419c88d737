#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graphdepth/data/sample.hpp"
#include "graphdepth/util/file.hpp"
#include "graphdepth/util/folder.hpp"
#include "graphdepth/util/strings.hpp"

namespace graphdepth {
namespace detail {

using Row = std::vector<std::string>;

/// Splits outside double quotes, where "" is a quote. Only spaces merge, so other separators can leave a field empty.
inline Row split_row(std::string_view line, char separator) {
  Row fields(1);
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '"' && quoted && line.substr(i + 1).starts_with('"')) {
      fields.back() += line[i++];
    } else if (line[i] == '"') {
      quoted = !quoted;
    } else if (line[i] != separator || quoted) {
      fields.back() += line[i];
    } else if (separator != ' ' || !fields.back().empty()) {
      fields.emplace_back();
    }
  }
  for (std::string& field : fields) field = std::string(trimmed(field));
  return fields;
}

class ListReader {
 public:
  ListReader(std::filesystem::path root, std::filesystem::path depth_root)
      : root_(std::move(root)), depth_root_(std::move(depth_root)) {}

  void read_line(std::string_view line) {
    require(line.size() <= max_line_bytes, "the line has ", line.size(), " bytes, and the limit is ", max_line_bytes);
    if (line.find_first_not_of(" \t;,\"") == std::string_view::npos || trimmed(line).starts_with('#')) return;
    // The separator is the one that leaves file names in the right columns, so names may hold any of the others.
    for (const char separator : {'\t', ';', ',', ' '}) {
      const Row row = split_row(line, separator);
      if (read_sample(row) || read_header(row)) return;
    }
    const auto words = split_words(line, " \t;,\"'");
    const auto names_file = [](std::string_view word) {
      return has_image_extension(word) || has_array_extension(word);
    };
    const bool is_title = listing.samples.empty() && std::none_of(words.begin(), words.end(), names_file);
    require(is_title, "expected an image, its depth file and perhaps a focal length, but found `", line.substr(0, 200),
            "`; put paths with spaces in double quotes, and name any other columns in a header row");
  }

  SampleIndex listing;

 private:
  static constexpr std::size_t max_line_bytes = 1 << 16, absent = std::string::npos;

  struct Columns {
    std::size_t image = 0, depth = 1, focal = 2, count = 3;
  };

  static std::string field(const Row& row, std::size_t column) { return column < row.size() ? row[column] : ""; }

  bool read_header(const Row& row) {
    Columns named{absent, absent, absent, row.size()};
    for (std::size_t column = row.size(); column-- > 0;) {
      const std::string name = lower_case(row[column]);
      const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
      if (has_image_extension(name) || split_words(name, " \t;,").size() > 3) return false;
      // M4Depth's lists for Mid-Air have `camera_l` and `disp`.
      if (has("focal") || is_one_of(name, {"f", "fx"})) {
        named.focal = column;
      } else if (has("depth") || (name == "disp" && std::count(row.begin(), row.end(), "camera_l") == 1)) {
        named.depth = column;
      } else if (has("image") || has("img") || has("rgb") || has("colo") || has("photo") || has("picture") ||
                 name == "camera_l") {
        named.image = column;
      }
    }
    if (named.image == absent || named.depth == absent) return false;
    columns_ = named;
    return true;
  }

  bool read_sample(Row row) {
    // WHU's stereo lists have the right image between the left one and the disparity.
    if (row.size() == 3 && columns_.focal == 2 && row[2].find("/Disparity/") != absent) row.erase(row.begin() + 1);
    const std::string image = field(row, columns_.image);
    const std::string depth = field(row, columns_.depth);
    const bool has_depth = has_image_extension(depth) || has_array_extension(depth);
    if (!has_image_extension(image) || !(has_depth || depth == "None")) return false;
    // 518,86 in a list of commas would otherwise read as 518.
    const auto beyond = row.begin() + std::min(row.size(), columns_.count);
    require(std::all_of(beyond, row.end(), [](const std::string& extra) { return extra.empty(); }), "the line has ",
            row.size(), " columns, not ", columns_.count,
            "; use decimal points, and name every column in a header row");
    if (has_depth) {
      const std::optional<double> focal = parse_focal(field(row, columns_.focal));
      listing.samples.push_back({locate(image, root_), locate(depth, depth_root_), focal});
    } else {
      listing.unpaired.emplace_back(image);
    }
    return true;
  }

  static std::optional<double> parse_focal(const std::string& word) {
    if (word.empty()) return std::nullopt;
    const std::optional<double> focal = parse_number<double>(word);
    require(focal > 0, "`", word, "` is not a focal length; give pixels with a decimal point, such as 518.86, or name ",
            "the columns in a header row, such as `image,depth,mask`");
    return focal;
  }

  /// A leading slash may still mean the root, as it does in BTS's lists.
  static std::string locate(std::string listed, const std::filesystem::path& root) {
    std::replace(listed.begin(), listed.end(), '\\', '/');
    const std::filesystem::path path = listed;
    const auto is_there = [](const std::filesystem::path& place) {
      std::error_code ignored;
      return exists(place, ignored);
    };
    if (path.is_absolute() && is_there(path)) return path;
    const std::filesystem::path under_root = root / path.relative_path();
    if (is_there(under_root)) return under_root;
    // DenseDepth's paths start above the list's folder, and BTS's for KITTI leave out `train` or `val`.
    if (const auto from_above = root / ".." / path; listed.starts_with("data/nyu2_") && is_there(from_above))
      return from_above;
    for (const char* part : {"train", "val"}) {
      if (listed.find("/proj_depth/") != absent && is_there(root / part / path)) return root / part / path;
    }
    fail("there is no file ", path.is_absolute() ? listed + " or " : "", under_root,
         "; correct the line, or give the folder that the paths start from (DataOptions::root, and "
         "DataOptions::depth_root if the depth "
         "is elsewhere)");
  }

  std::filesystem::path root_, depth_root_;
  Columns columns_;
};

}  // namespace detail

/// Reads lines of `image depth [focal]`, and checks that each file exists. Paths start from `root`, or else from the
/// list's folder, and those of depth from `depth_root` if it is given.
inline SampleIndex read_list(const std::filesystem::path& list, const std::filesystem::path& root = {},
                             const std::filesystem::path& depth_root = {}) {
  const std::string contents = read_file(list);
  require(contents.find('\0') == std::string::npos, list, " is not UTF-8 text; save the list as UTF-8");
  std::string_view rest = contents;
  if (rest.starts_with("\xef\xbb\xbf")) rest.remove_prefix(3);
  const std::filesystem::path start = root.empty() ? list.parent_path() : root;
  detail::ListReader reader(start, depth_root.empty() ? start : depth_root);
  for (Index number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(line.size());
    if (!rest.empty()) rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
    try {
      reader.read_line(line);
    } catch (const Error& error) {
      fail_in_file(error, list, ", line ", number);
    }
  }
  require(!reader.listing.samples.empty(), list, " lists no samples; each line should be `image.jpg depth.png`");
  return std::move(reader.listing);
}

}  // namespace graphdepth
