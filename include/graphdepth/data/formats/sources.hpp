#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "graphdepth/data/sample.hpp"
#include "graphdepth/util/csv.hpp"
#include "graphdepth/util/lines.hpp"

namespace graphdepth {
namespace detail {

class SourceTableReader {
 public:
  /// False once the file has shown that it is some other list.
  bool read_line(std::string_view line) {
    if (line.find_first_not_of(" \t;,\"") == std::string_view::npos || trimmed(line).starts_with('#')) return true;
    if (columns_.empty()) return read_header(line);
    const std::vector<std::string> row = split_csv_row(line, separator_);
    require(row.size() <= columns_.size(), "the line has ", row.size(), " columns, not ", columns_.size(),
            "; use decimal points");
    Source& source = sources.emplace_back();
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (!row[i].empty()) read_field(source, columns_[i], row[i]);
    }
    require(!source.name.empty(), "the line names no source");
    return true;
  }

  std::vector<Source> sources;

 private:
  bool read_header(std::string_view line) {
    separator_ = line.contains(';') ? ';' : line.contains('\t') ? '\t' : ',';
    const std::vector<std::string> names = split_csv_row(lower_case(std::string(line)), separator_);
    const auto is_of_frames = [](const std::string& name) { return name.contains("depth") && name != "depth_scale"; };
    if (names[0] != "source" || std::ranges::any_of(names, is_of_frames)) return false;
    for (const std::string& name : names) {
      require(is_one_of(name, {"source", "weight", "scale", "scale_error", "focal", "depth_scale"}), "`", name,
              "` is not a column of a table of sources: source, weight, scale, scale_error, focal or depth_scale");
    }
    columns_ = names;
    return true;
  }

  static void read_field(Source& source, const std::string& column, const std::string& field) {
    if (column == "source") {
      source.name = field;
    } else if (column == "scale") {
      require(field == "metric" || field == "relative", "the scale is `", field, "`, not metric or relative");
      source.is_metric = field == "metric";
    } else {
      const double number = parse_number<double>(field).value_or(-1);
      require(number > 0 || (number == 0 && column == "scale_error"), "the ", column, " is `", field,
              "`, not a positive number");
      if (column == "weight") source.weight = number;
      if (column == "scale_error") source.scale_error = number;
      if (column == "focal") source.focal = number;
      if (column == "depth_scale") source.units_per_metre = number;
    }
  }

  std::vector<std::string> columns_;
  char separator_ = ',';
};

}  // namespace detail

/// The rows of a table whose first column is `source`, or none if the file is another kind of list.
inline std::vector<Source> read_source_table(const std::filesystem::path& path) {
  detail::SourceTableReader reader;
  bool is_table = true;
  detail::for_each_line(
      path, [&](std::string_view line, Index /*number*/) { is_table = is_table && reader.read_line(line); });
  return std::move(reader.sources);
}

}  // namespace graphdepth
