#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "graphdepth/util/strings.hpp"
#include "graphdepth/vision/geometry.hpp"
#include "graphdepth/viz/html.hpp"

namespace graphdepth::report {

/// A range with about four round ticks.
class Axis {
 public:
  Axis(double least, double most, double smallest_step) {
    const double rough = std::max({(most - least) / 4, std::abs(most) / 1000, smallest_step});
    const double power = std::pow(10, std::floor(std::log10(rough)));
    const double leading = rough / power;
    step_ = power * (leading <= 1 ? 1 : leading <= 2 ? 2 : leading <= 5 ? 5 : 10);
    low_ = std::floor(least / step_) * step_;
    if (low_ >= most && low_ > 0) low_ -= step_;  // A score that stays at 1 gets no tick above it.
    steps_ = std::max(1, int(std::ceil((most - low_) / step_ - 1e-9)));
  }

  int steps() const { return steps_; }
  /// From 0 to 1.
  double position_of(double value) const { return (value - low_) / (step_ * steps_); }
  std::string label(int tick) const {
    return decimal(low_ + tick * step_, std::max(0, -int(std::floor(std::log10(step_) + 1e-9))));
  }

 private:
  double low_, step_;
  int steps_;
};

/// A curve over a run's steps as inline SVG, or nothing if it has no point.
inline std::string chart(std::string_view title, std::string_view hint, const std::vector<Point>& points, Index steps) {
  if (points.empty()) return "";
  const auto [lowest, highest] =
      std::minmax_element(points.begin(), points.end(), [](Point a, Point b) { return a.y < b.y; });
  const Axis across(0, double(steps), 1);
  const Axis up(lowest->y, highest->y, 1e-8);
  const auto x_at = [](double position) { return decimal(58 + 322 * position, 1); };
  const auto y_at = [](double position) { return decimal(180 - 170 * position, 1); };

  std::string svg;
  for (int tick = 0; tick <= up.steps(); ++tick) {
    const std::string y = y_at(double(tick) / up.steps());
    svg += text("<path class='grid' d='M", x_at(0), " ", y, "H", x_at(1), "'/><text x='52' y='", y,
                "' dy='4' text-anchor='end'>", up.label(tick), "</text>");
  }
  for (int tick = 0; tick <= across.steps(); ++tick) {
    svg += text("<text x='", x_at(double(tick) / across.steps()), "' y='198' text-anchor='middle'>", across.label(tick),
                "</text>");
  }
  std::string line;
  for (const Point& point : points) {
    const std::string x = x_at(across.position_of(point.x));
    const std::string y = y_at(up.position_of(point.y));
    line += text(x, ",", y, " ");
    if (points.size() <= 30) svg += text("<circle r='2.5' cx='", x, "' cy='", y, "'/>");
  }
  return text("<figure><figcaption><b>", escaped(title), ": ", significant(points.back().y, 4), "</b> <span>",
              escaped(hint), "</span></figcaption><svg viewBox='0 0 400 218' role='img' aria-label='", escaped(title),
              "'>", svg, "<polyline points='", line,
              "'/><text x='219' y='214' text-anchor='middle'>step</text></svg></figure>\n");
}

}  // namespace graphdepth::report
