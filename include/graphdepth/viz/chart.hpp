#pragma once

#include <algorithm>
#include <cmath>
#include <format>
#include <string>
#include <vector>

#include "graphdepth/vision/geometry.hpp"
#include "graphdepth/viz/html.hpp"

namespace graphdepth::report {

/// A range with about four round ticks.
class Axis {
 public:
  Axis(double min, double max, double min_step) {
    const double rough = std::max({(max - min) / 4, std::abs(max) / 1000, min_step});
    const double power = std::pow(10, std::floor(std::log10(rough)));
    const double leading = rough / power;
    step_ = power * (leading <= 1 ? 1 : leading <= 2 ? 2 : leading <= 5 ? 5 : 10);
    low_ = std::floor(min / step_) * step_;
    if (low_ >= max && low_ > 0) low_ -= step_;  // A score that stays at 1 gets no tick above it.
    steps_ = std::max(1, int(std::ceil((max - low_) / step_ - 1e-9)));
  }

  int steps() const { return steps_; }
  /// From 0 to 1.
  double position_of(double value) const { return (value - low_) / (step_ * steps_); }
  std::string label(int tick) const {
    return std::format("{:.{}f}", low_ + tick * step_, std::max(0, -int(std::floor(std::log10(step_) + 1e-9))));
  }

 private:
  double low_, step_;
  int steps_;
};

/// A curve over a run's steps as inline SVG, or nothing if it has no point.
inline std::string chart(std::string_view title, std::string_view hint, const std::vector<Point>& points, Index steps) {
  if (points.empty()) return "";
  const auto [lowest, highest] = std::ranges::minmax(points, {}, &Point::y);
  const Axis across(0, double(steps), 1);
  const Axis up(lowest.y, highest.y, 1e-8);
  const auto x_at = [](double position) { return 58 + 322 * position; };
  const auto y_at = [](double position) { return 180 - 170 * position; };

  std::string svg;
  for (int tick = 0; tick <= up.steps(); ++tick) {
    svg += std::format(
        "<path class='grid' d='M{0:.1f} {2:.1f}H{1:.1f}'/><text x='52' y='{2:.1f}' dy='4' text-anchor='end'>{3}</text>",
        x_at(0), x_at(1), y_at(double(tick) / up.steps()), up.label(tick));
  }
  for (int tick = 0; tick <= across.steps(); ++tick) {
    svg += std::format("<text x='{:.1f}' y='198' text-anchor='middle'>{}</text>", x_at(double(tick) / across.steps()),
                       across.label(tick));
  }
  std::string line;
  for (const Point& point : points) {
    const double x = x_at(across.position_of(point.x));
    const double y = y_at(up.position_of(point.y));
    line += std::format("{:.1f},{:.1f} ", x, y);
    if (points.size() <= 30) svg += std::format("<circle r='2.5' cx='{:.1f}' cy='{:.1f}'/>", x, y);
  }
  return std::format(
      "<figure><figcaption><b>{0}: {1:.4g}</b> <span>{2}</span></figcaption>"
      "<svg viewBox='0 0 400 218' role='img' aria-label='{0}'>{3}<polyline points='{4}'/>"
      "<text x='219' y='214' text-anchor='middle'>step</text></svg></figure>\n",
      escaped(title), points.back().y, escaped(hint), svg, line);
}

}  // namespace graphdepth::report
