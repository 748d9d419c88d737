#include "point_file.hpp"

#include <algorithm>
#include <array>
#include <graphdepth/io/depth_file.hpp>
#include <graphdepth/objects/readers/decimal_style.hpp>
#include <graphdepth/util/csv.hpp>
#include <string>

namespace graphdepth::cli {
namespace {

class PointTable {
 public:
  void read_line(std::string_view line) {
    line = detail::trimmed(line);
    if (detail::is_blank_row(line)) return;
    const bool is_comment = line.starts_with('#');  // NumPy writes its header as one.
    const char separator = detail::separator_of(line);
    const std::vector<std::string> row =
        detail::split_csv_row(detail::trimmed(line.substr(is_comment ? 1 : 0)), separator);
    if (points.empty() && !has_header_ && read_header(row)) return;
    if (is_comment) return;
    require(row.size() >= 3 && std::ranges::all_of(row | std::views::drop(width_), &std::string::empty),
            "expected x, y, depth and perhaps a deviation, with decimal points, but found `", line.substr(0, 80), "`");
    detail::DecimalStyle style(',');
    for (const std::string& field : row) style.observe(field);
    const auto number = [&](std::size_t which) -> std::optional<double> {
      const std::string field = columns_[which] < row.size() ? row[columns_[which]] : "";
      if (detail::is_one_of(detail::lower_case(field), {"", "nan", "inf", "-inf"})) return std::nullopt;
      return style.parse(field, names[which]);
    };
    // A sensor's missing reading becomes an invalid point, which is counted.
    points.push_back({number(0).value_or(-1), number(1).value_or(-1), number(2).value_or(0), number(3)});
  }

  std::vector<DepthPoint> points;

 private:
  static constexpr std::array names{"x", "y", "depth", "deviation"};

  bool read_header(const std::vector<std::string>& row) {
    const auto column = [&](std::initializer_list<std::string_view> spellings) {
      const auto is_named = [&](const std::string& heading) {
        return detail::is_one_of(detail::lower_case(heading), spellings);
      };
      return std::size_t(std::ranges::find_if(row, is_named) - row.begin());
    };
    const std::array found{column({"u"}) < row.size() ? column({"u"}) : column({"x", "column", "col"}),
                           column({"v"}) < row.size() ? column({"v"}) : column({"y", "row"}), column({"depth"}),
                           column({"deviation", "std", "sigma"})};
    if (found[0] == row.size() || found[1] == row.size()) return false;
    require(found[2] < row.size(),
            "there is no `depth` column. Points are pixels and their depth along the camera's axis, so project "
            "3-D points or ranges into the image first");
    columns_ = found;
    width_ = row.size();
    return has_header_ = true;
  }

  std::array<std::size_t, 4> columns_{0, 1, 2, 3};
  std::size_t width_ = 4;
  bool has_header_ = false;
};

}  // namespace

std::vector<DepthPoint> read_points(const std::filesystem::path& path, Size image,
                                    std::optional<double> units_per_metre) {
  if (has_image_extension(path) || has_array_extension(path)) {
    const FloatImage map = read_depth(path, units_per_metre);
    try {
      return points_of(map, image);
    } catch (const Error& error) {
      fail_in_file(error, path);
    }
  }
  PointTable table;
  detail::for_each_line(path, [&](std::string_view line, Index /*number*/) { table.read_line(line); });
  const auto is_small = [](const DepthPoint& point) { return std::abs(point.x) <= 1 && std::abs(point.y) <= 1; };
  require(table.points.empty() || !std::ranges::all_of(table.points, is_small), ErrorCode::invalid_file, path,
          ": no x or y is above 1, so they look like fractions of the image; give pixels");
  for (DepthPoint& point : table.points) {
    point.depth /= units_per_metre.value_or(1);
    if (point.deviation) *point.deviation /= units_per_metre.value_or(1);
  }
  return std::move(table.points);
}

std::optional<std::filesystem::path> find_points(const std::filesystem::path& folder, const std::filesystem::path& stem,
                                                 const std::filesystem::path& image) {
  std::optional<std::filesystem::path> found;
  for (const char* extension : {".csv", ".txt", ".png", ".npy", ".npz", ".pfm", ".tif", ".tiff"}) {
    const std::filesystem::path path = folder / (stem.string() + extension);
    std::error_code ignored;
    if (!exists(path, ignored) || equivalent(path, image, ignored)) continue;
    if (found) fail("both ", *found, " and ", path, " may hold its points; keep one");
    found = path;
  }
  return found;
}

}  // namespace graphdepth::cli
