#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "graphdepth/core/error.hpp"
#include "graphdepth/util/strings.hpp"
#include "graphdepth/viz/html.hpp"

namespace graphdepth {

/// Tukey's summary. The whiskers end at the last values within 1.5 box lengths of the box, and the rest are outliers.
struct BoxPlotStats {
  double low = 0, first_quartile = 0, median = 0, third_quartile = 0, high = 0;
  std::vector<double> outliers{};  ///< Rising.

  static BoxPlotStats of(std::vector<double> values) {
    require(!values.empty() && std::ranges::all_of(values, [](double value) { return is_finite(value); }),
            "a box plot needs at least one value, and all of them finite");
    std::ranges::sort(values);
    const auto quantile = [&](double fraction) {
      const double at = fraction * double(values.size() - 1);
      return std::lerp(values[std::size_t(at)], values[std::size_t(std::ceil(at))], at - std::floor(at));
    };
    BoxPlotStats stats{.first_quartile = quantile(0.25), .median = quantile(0.5), .third_quartile = quantile(0.75)};
    const double reach = 1.5 * (stats.third_quartile - stats.first_quartile);
    const auto first = std::ranges::lower_bound(values, stats.first_quartile - reach);
    const auto end = std::ranges::upper_bound(values, stats.third_quartile + reach);
    stats.low = *first;
    stats.high = *(end - 1);
    values.erase(first, end);
    stats.outliers = std::move(values);
    return stats;
  }
};

/// An SVG drawing with one row for each named group of errors, on a logarithmic axis of metres.
inline std::string box_plot_svg(const std::vector<std::pair<std::string, BoxPlotStats>>& rows) {
  constexpr Index margin = 190, decade = 130, row_height = 26;
  constexpr int min_power = -2, max_power = 3;
  const Index bottom = (std::ssize(rows) + 1) * row_height;
  const auto x_of = [&](double metres) {
    const double power = std::clamp<double>(std::log10(std::max(metres, 1e-9)), min_power, max_power);
    return Index(margin + (power - min_power) * decade);
  };
  std::string svg =
      text("<svg xmlns='http://www.w3.org/2000/svg' width='", x_of(1e9) + 40, "' height='", bottom + 50,
           "' font-family='sans-serif' font-size='13'>\n<rect width='100%' height='100%' fill='white'/>\n");
  const auto draw = [&](const std::string& path, const char* style) {
    svg += text("<path d='", path, "' ", style, "/>\n");
  };
  const auto write = [&](Index x, Index y, const char* anchor, const std::string& words) {
    svg += text("<text x='", x, "' y='", y, "' text-anchor='", anchor, "'>", report::escaped(words), "</text>\n");
  };
  for (int power = min_power; power <= max_power; ++power) {
    draw(text("M", x_of(std::pow(10, power)), " 10V", bottom), "stroke='#ddd'");
    write(x_of(std::pow(10, power)), bottom + 16, "middle", significant(std::pow(10, power), 4));
  }
  write(x_of(3), bottom + 38, "middle", "absolute error in metres");
  Index y = 0;
  for (const auto& [name, stats] : rows) {
    y += row_height;
    write(margin - 10, y + 4, "end", name);
    draw(text("M", x_of(stats.low), " ", y, "H", x_of(stats.high)), "stroke='black'");
    draw(text("M", x_of(stats.first_quartile), " ", y - 8, "H", x_of(stats.third_quartile), "v16H",
              x_of(stats.first_quartile), "zM", x_of(stats.median), " ", y - 8, "v16"),
         "stroke='black' fill='#9ecae1'");
    std::string marks;
    Index marked = -1;
    for (const double outlier : stats.outliers) {
      if (std::exchange(marked, x_of(outlier)) != x_of(outlier)) marks += text("M", x_of(outlier), " ", y - 3, "v6");
    }
    draw(marks, "stroke='#cb181d'");
  }
  return svg + "</svg>\n";
}

}  // namespace graphdepth
