#pragma once

#include <algorithm>
#include <filesystem>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "graphdepth/objects/readers/columns.hpp"
#include "graphdepth/util/csv.hpp"

namespace graphdepth::detail {

/// The rows of a CSV file of boxes, and the meaning of each column.
class BoxTable {
 public:
  struct Row {
    std::vector<std::string> fields;  ///< At least one for each column.
    Index line;
  };

  explicit BoxTable(const std::filesystem::path& path) {
    for_each_line(path, [&](std::string_view line, Index number) { read_line(line, number); });
    try {
      require(!header_.empty(), "it has no header row such as `image,class,left,top,right,bottom`");
      require(open_row_.empty(), "the quote that line ", open_row_line_, " opens is never closed");
      choose_label_column();
    } catch (const Error& error) {
      fail_in_file(error, path);
    }
  }

  const std::vector<Row>& rows() const { return rows_; }
  const std::vector<Column>& meanings() const { return meanings_; }
  char separator() const { return separator_; }

  bool has(Column meaning) const { return std::ranges::contains(meanings_, meaning); }
  bool has_corners() const {
    return has(Column::left) && has(Column::top) && has(Column::right) && has(Column::bottom);
  }
  const std::string& heading(Column meaning) const { return header_[index_of(meaning)]; }
  /// Empty if there is no such column.
  std::string_view field(const Row& row, Column meaning) const {
    const std::size_t column = index_of(meaning);
    return column < meanings_.size() ? row.fields[column] : std::string_view();
  }

  void check_width(const Row& row) const {
    std::size_t columns = header_.size();
    while (header_[columns - 1].empty()) --columns;
    const bool fits = row.fields.size() == header_.size() &&
                      std::all_of(row.fields.begin() + columns, row.fields.end(), [](auto& it) { return it.empty(); });
    require(fits, "the row has more fields than the header's ", columns,
            "; use decimal points, and put names that hold the separator in double quotes");
  }

  /// With no image column the rows make one image, unless something suggests that they come from several.
  void check_single_image() const {
    constexpr const char* remedy = "; name each row's image in a column called `image`";
    require(!repeats_header_, "the header is repeated, so the rows may come from several images", remedy);
    for (std::size_t column = 0; column < header_.size(); ++column) {
      const Column meaning = meanings_[column];
      if (meaning != Column::unknown && meaning != Column::object_id) continue;
      std::multiset<std::string_view> values;
      for (const Row& row : rows_) {
        if (!row.fields[column].empty()) values.insert(row.fields[column]);
      }
      const bool is_constant = values.empty() || *values.begin() == *values.rbegin();
      const bool is_distinct = std::ranges::adjacent_find(values) == values.end();
      require(is_constant || (meaning == Column::object_id && is_distinct), "the column `", header_[column],
              "` may tell several images apart", remedy, ", or remove that column");
    }
  }

 private:
  std::size_t index_of(Column meaning) const { return std::ranges::find(meanings_, meaning) - meanings_.begin(); }

  void read_line(std::string_view line, Index number) {
    constexpr Index max_lines_in_row = 100;
    if (open_row_.empty()) {
      if (line.find_first_not_of(" \t;,|\"") == std::string_view::npos) return;
      if (header_.empty()) return look_for_header(line);
      open_row_line_ = number;
    }
    require(number - open_row_line_ < max_lines_in_row, "the quote that line ", open_row_line_, " opens is not closed");
    bool ends_in_quotes = false;
    std::vector<std::string> fields = split_csv_row(open_row_.append(line), separator_, &ends_in_quotes);
    if (ends_in_quotes) return open_row_.push_back(' ');  // The field holds a line break.
    open_row_.clear();
    // Tables that were joined end to end repeat their header.
    repeats_header_ |= fields == header_;
    if (fields == header_ || (fields.size() == 1 && fields[0].starts_with('#'))) return;
    while (!fields.empty() && fields.back().empty()) fields.pop_back();
    fields.resize(std::max(fields.size(), header_.size()));
    rows_.push_back({std::move(fields), open_row_line_});
  }

  /// Lines before the header are titles.
  void look_for_header(std::string_view line) {
    for (const char separator : {',', ';', '\t', '|'}) {
      std::vector<std::string> headings = split_csv_row(line, separator);
      meanings_.clear();
      for (const std::string& name : headings) meanings_.push_back(column_meaning(name));
      const bool has_origin = (has(Column::left) && has(Column::top)) ||
                              (has(Column::centre_x) && has(Column::centre_y)) ||
                              (has(Column::box) && has(Column::label));
      require(has_origin || std::ranges::count(meanings_, Column::position) < 2,
              "`x` and `y` may be the box's corner or its centre; call them `left` and `top`, or `x_center` and ",
              "`y_center`");
      if (!has_origin) continue;
      header_ = std::move(headings);
      separator_ = separator;
      return check_header();
    }
  }

  void check_header() {
    for (std::size_t column = 0; column < header_.size(); ++column) {
      const Column meaning = meanings_[column];
      require(!is_numeric(meaning) || index_of(meaning) == column, "the columns `", heading(meaning), "` and `",
              header_[column], "` mean the same; remove or rename one");
    }
    require(has(Column::label), "the header has no `class` column");
    const bool has_size = has(Column::width) && has(Column::height);
    require(has_corners() || has_size || has(Column::box),
            "the header needs `right` and `bottom`, or `width` and `height`");
    require(has(Column::image_width) == has(Column::image_height),
            "the header needs both `image_width` and `image_height`, or neither");
  }

  /// Detectors write the class's number beside its name, and `name` is sometimes the image's.
  void choose_label_column() {
    std::vector<std::size_t> names, numbers;
    for (std::size_t column = 0; column < header_.size(); ++column) {
      if (meanings_[column] != Column::label) continue;
      const auto any = [&](const auto& test) {
        return std::ranges::any_of(rows_, [&](const Row& row) { return test(row.fields[column]); });
      };
      if (any([](const std::string& value) { return value.contains('.') && has_image_extension(value); })) {
        meanings_[column] = Column::image;
        continue;
      }
      const bool is_text = any([](const std::string& value) { return !value.empty() && !parse_number<double>(value); });
      (is_text ? names : numbers).push_back(column);
      meanings_[column] = Column::unused;
    }
    const std::vector<std::size_t>& candidates = names.empty() ? numbers : names;
    require(!candidates.empty(), "the header has no `class` column");
    for (const std::size_t other : candidates) {
      const auto agrees = [&](const Row& row) { return row.fields[other] == row.fields[candidates[0]]; };
      require(std::ranges::all_of(rows_, agrees), "the columns `", header_[candidates[0]], "` and `", header_[other],
              "` both give the class; remove or rename one");
    }
    meanings_[candidates[0]] = Column::label;
  }

  std::vector<std::string> header_;
  std::vector<Column> meanings_;
  std::vector<Row> rows_;
  std::string open_row_;  ///< The lines so far of a row whose quote is still open.
  Index open_row_line_ = 0;
  char separator_ = ',';
  bool repeats_header_ = false;
};

}  // namespace graphdepth::detail
