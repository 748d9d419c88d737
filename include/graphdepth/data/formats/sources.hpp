#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "graphdepth/data/sample.hpp"
#include "graphdepth/util/csv.hpp"
#include "graphdepth/util/lines.hpp"

namespace graphdepth {
namespace detail {

class SourceTableReader {
 public:
  void read_line(std::string_view line) {
    if (columns_.empty() && lines_before_header_ > max_title_lines) return;
    if (is_blank_row(line) || trimmed(line).starts_with('#')) return;
    if (columns_.empty()) return read_header(line);
    const std::vector<std::string> row = split_csv_row(line, separator_);
    require(row.size() <= columns_.size(), "the line has ", row.size(), " columns, not ", columns_.size(),
            "; use decimal points");
    Source& source = sources.emplace_back();
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (!row[i].empty() && !is_remark(columns_[i])) read_field(source, columns_[i], row[i]);
    }
    require(!source.name.empty(), "the line names no source");
  }

  std::vector<Source> sources;

 private:
  static constexpr int max_title_lines = 4;

  void read_header(std::string_view line) {
    ++lines_before_header_;
    separator_ = separator_of(line) == ' ' ? ',' : separator_of(line);
    const std::vector<std::string> names = split_csv_row(lower_case(std::string(line)), separator_);
    const auto is_of_frames = [](const std::string& name) { return name.contains("depth") && name != "depth_scale"; };
    if (std::ranges::any_of(names, is_of_frames)) lines_before_header_ += max_title_lines;
    if (!std::ranges::contains(names, "source") || lines_before_header_ > max_title_lines) return;
    for (const std::string& name : names) {
      require(
          is_remark(name) || is_one_of(name, {"source", "weight", "scale", "scale_error", "focal", "depth_scale"}), "`",
          name,
          "` is not a column of a table of sources: source, weight, scale, scale_error, focal, depth_scale or notes");
    }
    columns_ = names;
  }

  static bool is_remark(const std::string& column) {
    return is_one_of(column, {"", "note", "notes", "remarks", "comment", "comments"});
  }

  static void read_field(Source& source, const std::string& column, const std::string& field) {
    if (column == "source") {
      source.name = field;
    } else if (column == "scale") {
      source.is_metric = lower_case(field) == "metric";
      require(source.is_metric || lower_case(field) == "relative", "the scale is `", field,
              "`, not metric or relative");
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
  int lines_before_header_ = 0;
};

}  // namespace detail

/// The rows of a table with a column named `source`, or none if the file is another kind of list.
inline std::vector<Source> read_source_table(const std::filesystem::path& path) {
  detail::SourceTableReader reader;
  detail::for_each_line(path, [&](std::string_view line, Index /*number*/) { reader.read_line(line); });
  return std::move(reader.sources);
}

}  // namespace graphdepth
