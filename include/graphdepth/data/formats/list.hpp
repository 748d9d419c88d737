#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graphdepth/data/formats/registry.hpp"
#include "graphdepth/util/csv.hpp"
#include "graphdepth/util/folder.hpp"
#include "graphdepth/util/lines.hpp"
#include "graphdepth/util/strings.hpp"

namespace graphdepth {
namespace detail {

class ListReader {
  using Row = formats::Row;

 public:
  ListReader(std::filesystem::path root, std::filesystem::path depth_root)
      : root_(std::move(root)), depth_root_(std::move(depth_root)) {}

  void read_line(std::string_view line) {
    require(line.size() <= max_line_bytes, "the line has ", line.size(), " bytes, and the limit is ", max_line_bytes);
    if (line.find_first_not_of(" \t;,\"") == std::string_view::npos || trimmed(line).starts_with('#')) return;
    // The separator is the one that leaves file names in the right columns, so names may hold any of the others.
    for (const char separator : {'\t', ';', ',', ' '}) {
      if (separator != ' ' && !line.contains(separator)) continue;
      Row row = split_csv_row(separator == ' ' ? trimmed(line) : line, separator);
      for (const formats::DatasetFormat* format : formats::all) {
        if (format->adapt_row != nullptr && !has_header_) format->adapt_row(row);
      }
      if (read_sample(row) || read_header(row)) return;
    }
    const auto tokens = split_words(line, " \t;,\"'");
    const auto names_file = [](std::string_view token) {
      return has_image_extension(token) || has_array_extension(token);
    };
    const bool is_title = listing.samples.empty() && std::ranges::none_of(tokens, names_file);
    require(is_title, "expected an image, its depth file and perhaps a focal length, but found `", line.substr(0, 200),
            "`; put paths with spaces in double quotes, and name any other columns in a header row");
  }

  SampleIndex listing;

 private:
  static constexpr std::size_t max_line_bytes = 1 << 16, absent = std::string::npos;

  struct Columns {
    std::size_t image = 0, depth = 1, focal = 2, mask = absent, count = 3;
    std::size_t focal_y = absent, centre_x = absent, centre_y = absent, scene = absent;
  };

  static std::string field(const Row& row, std::size_t column) { return column < row.size() ? row[column] : ""; }

  /// The member of `Columns` that a header's name stands for, or null.
  static std::size_t Columns::* role_of(const std::string& name) {
    const std::vector<std::string_view> tokens = split_words(name, " _-.()");
    const auto has = [&](std::initializer_list<std::string_view> parts) {
      return std::ranges::any_of(parts, [&](std::string_view part) { return name.contains(part); });
    };
    // Only a mask of valid depth: `sky_mask` or `invalid` would have the other polarity.
    const auto names_validity = [](std::string_view token) {
      return is_one_of(token,
                       {"mask", "masks", "valid", "validity", "depth", "gt", "path", "file", "filename", "name"});
    };
    if (has({"mask", "valid"})) return std::ranges::all_of(tokens, names_validity) ? &Columns::mask : nullptr;
    if (name == "fy") return &Columns::focal_y;
    if (name == "cx") return &Columns::centre_x;
    if (name == "cy") return &Columns::centre_y;
    if (name == "scene") return &Columns::scene;
    if (has({"focal"}) || is_one_of(name, {"f", "fx"})) return &Columns::focal;
    const auto names_number = [](std::string_view token) {
      return is_one_of(token, {"id", "scale", "width", "height", "min", "max", "time", "timestamp"});
    };
    if (std::ranges::any_of(tokens, names_number)) return nullptr;
    if (has({"depth"})) return &Columns::depth;
    return has({"image", "img", "rgb", "colo", "photo", "picture"}) ? &Columns::image : nullptr;
  }

  bool read_header(const Row& row) {
    Columns named{.image = absent, .depth = absent, .focal = absent, .count = row.size()};
    Row unused;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string name = lower_case(row[column]);
      if (has_image_extension(name) || split_words(name, " \t;,").size() > 3) return false;
      if (const auto role = role_of(name); role != nullptr && named.*role == absent) {
        named.*role = column;
      } else if (!name.empty()) {
        unused.push_back(row[column]);
      }
    }
    if (named.image == absent || named.depth == absent) return false;
    columns_ = named;
    has_header_ = true;
    listing.unused_columns = std::move(unused);
    return true;
  }

  bool read_sample(const Row& row) {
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
      const std::string mask = field(row, columns_.mask);
      listing.samples.push_back({.image = locate(image, root_),
                                 .depth = locate(depth, depth_root_),
                                 .focal = focal,
                                 .mask = mask.empty() || mask == "None" ? "" : locate(mask, depth_root_),
                                 .focal_y = parse_focal(field(row, columns_.focal_y)),
                                 .principal_point = parse_principal_point(row),
                                 .scene = field(row, columns_.scene)});
    } else {
      listing.unpaired.emplace_back(image);
    }
    return true;
  }

  static std::optional<double> parse_focal(const std::string& token) {
    if (token.empty()) return std::nullopt;
    const std::optional<double> focal = parse_number<double>(token);
    require(focal > 0, "`", token,
            "` is not a focal length; give pixels with a decimal point, such as 518.86, or name ",
            "the columns in a header row, such as `image,depth,mask`");
    return focal;
  }

  /// A list has OpenCV's convention, in which pixels' centres are at whole numbers.
  std::optional<Point> parse_principal_point(const Row& row) const {
    const std::string x = field(row, columns_.centre_x);
    const std::string y = field(row, columns_.centre_y);
    if (x.empty() && y.empty()) return std::nullopt;
    const auto coordinate = [&](const std::string& token) {
      const std::optional<double> number = parse_number<double>(token);
      require(number.has_value(), "the principal point (`", x, "`, `", y, "`) is not two numbers of pixels");
      return number.value_or(0) + 0.5;
    };
    return Point{coordinate(x), coordinate(y)};
  }

  /// A leading slash may still mean the root, as it does in BTS's lists.
  static std::string locate(std::string listed, const std::filesystem::path& root) {
    std::ranges::replace(listed, '\\', '/');
    const std::filesystem::path path = listed;
    if (path.is_absolute() && formats::is_present(path)) return path;
    const std::filesystem::path under_root = root / path.relative_path();
    if (formats::is_present(under_root)) return under_root;
    for (const formats::DatasetFormat* format : formats::all) {
      if (format->locate == nullptr) continue;
      if (const std::filesystem::path place = format->locate(root, listed); formats::is_present(place)) return place;
    }
    fail(ErrorCode::io, "there is no file ", path.is_absolute() ? listed + " or " : "", under_root,
         "; correct the line, or give the folder that the paths start from (DataOptions::root, and "
         "DataOptions::depth_root if the depth is elsewhere)");
  }

  std::filesystem::path root_, depth_root_;
  Columns columns_;
  bool has_header_ = false;
};

}  // namespace detail

/// Reads lines of `image depth [focal]`, and checks that each file exists. Paths start from `root`, or else from the
/// list's folder, and those of depth from `depth_root` if it is given.
inline SampleIndex read_list(const std::filesystem::path& list, const std::filesystem::path& root = {},
                             const std::filesystem::path& depth_root = {}) {
  const std::filesystem::path start = root.empty() ? list.parent_path() : root;
  detail::ListReader reader(start, depth_root.empty() ? start : depth_root);
  detail::for_each_line(list, [&](std::string_view line, Index /*number*/) { reader.read_line(line); });
  require(!reader.listing.samples.empty(), ErrorCode::invalid_file, list,
          " lists no samples; each line should be `image.jpg depth.png`");
  return std::move(reader.listing);
}

}  // namespace graphdepth
