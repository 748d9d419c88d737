#pragma once

// Just enough of a typeface to label a scale. Letters are strokes, so they are smooth at any size.

#include <algorithm>
#include <cmath>
#include <complex>
#include <map>
#include <numbers>
#include <string_view>
#include <vector>

#include "graphdepth/vision/image.hpp"

namespace graphdepth::detail {

/// x runs right and y up from the baseline. A digit is 10 high.
using StrokePoint = std::complex<double>;
using Stroke = std::vector<StrokePoint>;

/// Part of an ellipse. Angles are in degrees, anticlockwise from the right.
inline Stroke arc(double x, double y, double x_radius, double y_radius, double from = 0, double to = 360) {
  constexpr int pieces = 20;
  Stroke points;
  for (int i = 0; i <= pieces; ++i) {
    const double angle = std::lerp(from, to, double(i) / pieces) * std::numbers::pi / 180;
    points.emplace_back(x + x_radius * std::cos(angle), y + y_radius * std::sin(angle));
  }
  return points;
}

inline Stroke line(double from_x, double from_y, double to_x, double to_y) { return {{from_x, from_y}, {to_x, to_y}}; }

struct Glyph {
  double width;
  std::vector<Stroke> strokes;
};

/// A character that has no glyph is a space.
inline const Glyph& glyph_of(char character) {
  static const std::map<char, Glyph> glyphs = {
      {' ', {2.5, {}}},
      {'.', {0.4, {arc(0.2, 0.2, 0.2, 0.2)}}},
      {'0', {6, {arc(3, 5, 3, 5)}}},
      {'1', {4, {line(3, 0, 3, 10), line(3, 10, 0.3, 8)}}},
      {'2', {6, {arc(3, 7.2, 2.8, 2.8, 165, -38), line(5.2, 5.5, 0, 0), line(0, 0, 6, 0)}}},
      {'3', {6, {arc(2.9, 7.6, 2.7, 2.4, 155, -90), arc(2.9, 2.6, 3.1, 2.6, 90, -160)}}},
      {'4', {6.5, {line(5, 0, 5, 10), line(5, 10, 0, 2.8), line(0, 2.8, 6.5, 2.8)}}},
      {'5', {6, {line(5.5, 10, 1.1, 10), line(1.1, 10, 0.6, 5.4), arc(2.8, 3.2, 3.2, 3.2, 134, -150)}}},
      {'6', {6, {arc(3, 3.1, 3, 3.1), arc(4.4, 3.6, 4.4, 6.4, 85, 185)}}},
      {'7', {6, {line(0, 10, 6, 10), line(6, 10, 2, 0)}}},
      {'8', {6, {arc(3, 7.7, 2.6, 2.3), arc(3, 2.7, 3, 2.7)}}},
      {'9', {6, {arc(3, 6.9, 3, 3.1), arc(1.6, 6.4, 4.4, 6.4, -95, 5)}}},
      {'d', {6, {arc(3, 3.5, 3, 3.5), line(6, 0, 6, 10.5)}}},
      {'e', {6, {arc(3, 3.5, 3, 3.5, 0, 320), line(0, 3.5, 6, 3.5)}}},
      {'c', {5.2, {arc(3, 3.5, 3, 3.5, 45, 315)}}},
      {'h', {5.5, {line(0, 0, 0, 10.5), arc(2.75, 4.3, 2.75, 2.7, 180, 0), line(5.5, 4.3, 5.5, 0)}}},
      {'m',
       {9,
        {line(0, 0, 0, 7), arc(2.25, 4.6, 2.25, 2.4, 180, 0), line(4.5, 4.6, 4.5, 0), arc(6.75, 4.6, 2.25, 2.4, 180, 0),
         line(9, 4.6, 9, 0)}}},
      {'o', {6.2, {arc(3.1, 3.5, 3.1, 3.5)}}},
      {'p', {6, {arc(3, 3.5, 3, 3.5), line(0, -3, 0, 7)}}},
      {'r', {3.2, {line(0, 0, 0, 7), arc(3, 4, 3, 3, 180, 85)}}},
      {'t', {3.8, {line(1.3, 9.3, 1.3, 1.8), arc(3.1, 1.8, 1.8, 1.8, 180, 290), line(-0.2, 7, 3.8, 7)}}},
      {'x', {5.4, {line(0, 0, 5.4, 7), line(0, 7, 5.4, 0)}}},
  };
  return glyphs.at(glyphs.contains(character) ? character : ' ');
}

/// Writes in light grey on a dark image. Positions and sizes are in pixels.
class Pen {
 public:
  Pen(Image& canvas, double digit_height) : canvas_(&canvas), scale_(digit_height / 10) {}

  double width_of(std::string_view words) const {
    double width = -gap;
    for (const char character : words) width += glyph_of(character).width + gap;
    return width * scale_;
  }

  void write(std::string_view words, double left, double baseline) const {
    for (const char character : words) {
      const auto placed = [&](StrokePoint point) { return StrokePoint(left, baseline) + std::conj(point) * scale_; };
      for (const Stroke& stroke : glyph_of(character).strokes) {
        for (std::size_t i = 1; i < stroke.size(); ++i) draw_line(placed(stroke[i - 1]), placed(stroke[i]));
      }
      left += (glyph_of(character).width + gap) * scale_;
    }
  }

  void draw_line(StrokePoint from, StrokePoint to) const {
    const double reach = 0.62 * scale_ + 0.5;
    const auto first = [&](double a, double b) { return std::max<Index>(0, Index(std::min(a, b) - reach)); };
    const auto end = [&](double a, double b, Index size) { return std::min(size, Index(std::max(a, b) + reach) + 1); };
    for (Index y = first(from.imag(), to.imag()); y < end(from.imag(), to.imag(), canvas_->height); ++y) {
      for (Index x = first(from.real(), to.real()); x < end(from.real(), to.real(), canvas_->width); ++x) {
        const StrokePoint offset = StrokePoint(double(x) + 0.5, double(y) + 0.5) - from;
        const double along = std::clamp((offset / (to - from)).real(), 0.0, 1.0);
        lighten(y, x, std::clamp(reach - std::abs(offset - along * (to - from)), 0.0, 1.0));
      }
    }
  }

 private:
  static constexpr double gap = 2.5;

  void lighten(Index y, Index x, double coverage) const {
    for (Index channel = 0; channel < 3; ++channel) {
      std::uint8_t& value = canvas_->pixels[(y * canvas_->width + x) * 3 + channel];
      value = std::max(value, static_cast<std::uint8_t>(232 * std::pow(coverage, 0.7)));
    }
  }

  Image* canvas_;
  double scale_;
};

}  // namespace graphdepth::detail
