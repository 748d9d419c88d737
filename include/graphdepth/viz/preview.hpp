#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graphdepth/models/depth_map.hpp"
#include "graphdepth/vision/thumbnail.hpp"
#include "graphdepth/viz/colour_bar.hpp"
#include "graphdepth/viz/lettering.hpp"

namespace graphdepth {
namespace detail {

/// Three panels, each with room for a scale beneath it: side by side, or stacked if the image is very wide.
class PreviewSheet {
 public:
  PreviewSheet(Index image_height, Index image_width) : stacked_(image_width > 2 * image_height) {
    const double shrink = (stacked_ ? 1280.0 : 720.0) / double(std::max(image_height, image_width));
    height_ = std::max<Index>(1, std::llround(double(image_height) * shrink));
    width_ = std::max<Index>(1, std::llround(double(image_width) * shrink));
    bar_width_ = std::max(width_, narrowest_bar);
    canvas_.height = top_of(2) + height_ + scale_height;
    canvas_.width = left_of(2) + bar_width_ + margin;
    canvas_.pixels.assign(canvas_.height * canvas_.width * 3, 22);
  }

  void draw_image(const ImageView& image) { paste(0, thumbnail(image, height_, width_)); }

  void draw_map(int panel, const FloatImage& metres, const ColourBar& bar, std::string_view title) {
    paste(panel, bar.paint(thumbnail(metres, height_, width_)));
    draw_scale(top_of(panel) + height_, left_of(panel), bar, title);
  }

  Image finish() && { return std::move(canvas_); }

 private:
  static constexpr Index margin = 16, scale_height = 96, narrowest_bar = 320;

  Index top_of(int panel) const {
    return margin + (stacked_ && panel > 0 ? panel * height_ + margin + (panel - 1) * scale_height : 0);
  }
  Index left_of(int panel) const { return margin + (stacked_ ? 0 : panel * (bar_width_ + margin)); }

  template <class ColourAt>
  void fill(Index top, Index left, Index height, Index width, ColourAt colour_at) {
    for (Index y = 0; y < height; ++y) {
      for (Index x = 0; x < width; ++x) {
        const Rgb colour = colour_at(y, x);
        std::copy(colour.begin(), colour.end(), &canvas_.pixels[((top + y) * canvas_.width + left + x) * 3]);
      }
    }
  }

  void paste(int panel, const Image& image) {
    fill(top_of(panel), left_of(panel), height_, width_, [&](Index y, Index x) {
      const std::uint8_t* pixel = &image.pixels[(y * width_ + x) * 3];
      return Rgb{pixel[0], pixel[1], pixel[2]};
    });
  }

  void draw_scale(Index top, Index left, const ColourBar& bar, std::string_view title) {
    const auto length = double(bar_width_);
    const Pen pen(canvas_, 14);
    pen.write(title, double(left) + 1, double(top) + 26);
    fill(top + 38, left, 16, bar_width_,
         [&](Index /*y*/, Index x) { return bar.colour_at((double(x) + 0.5) / length); });
    for (const double metres : bar.ticks(92 / length)) {
      const double x = std::clamp(bar.position_of(metres) * length, 1.0, length - 1);
      const std::string label = text(metres, " m");
      const double label_width = pen.width_of(label);
      pen.draw_line({double(left) + x, double(top) + 55}, {double(left) + x, double(top) + 60});
      pen.write(label, double(left) + std::clamp(x - label_width / 2, 0.0, length - label_width), double(top) + 81);
    }
  }

  bool stacked_;
  Index height_, width_, bar_width_;
  Image canvas_;
};

}  // namespace detail

struct PreviewScales {
  ColourBar depth, uncertainty;

  static PreviewScales spanning(const FloatImage& surfaces, const FloatImage& errors) {
    return {ColourBar::spanning(surfaces, depth_palette), ColourBar::spanning(errors, uncertainty_palette)};
  }

  /// With room for what later frames may show.
  static PreviewScales for_clip(const DepthMap& first) {
    PreviewScales scales = spanning(first.surfaces(), first.uncertainty);
    for (ColourBar* bar : {&scales.depth, &scales.uncertainty}) *bar = {bar->low / 1.6, bar->high * 1.6, bar->palette};
    return scales;
  }
};

/// A sheet for people: the image, its depth and the expected error, with scales in metres. It has a fixed size.
inline Image render_preview(const ImageView& image, const DepthMap& map, std::optional<PreviewScales> scales = {}) {
  require(image.height > 0 && image.width > 0 && !map.depth.values.empty() && !map.uncertainty.values.empty(),
          "render_preview: the image or its depth map is empty");
  detail::PreviewSheet sheet(image.height, image.width);
  sheet.draw_image(image);
  const FloatImage surfaces = map.surfaces();
  if (!scales) scales = PreviewScales::spanning(surfaces, map.uncertainty);
  sheet.draw_map(1, surfaces, scales->depth, "depth");
  sheet.draw_map(2, map.uncertainty, scales->uncertainty, "expected error");
  return std::move(sheet).finish();
}

}  // namespace graphdepth
