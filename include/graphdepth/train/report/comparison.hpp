#pragma once

#include <algorithm>
#include <cmath>
#include <format>
#include <string>

#include "graphdepth/eval/metrics.hpp"
#include "graphdepth/models/depth_map.hpp"
#include "graphdepth/vision/thumbnail.hpp"
#include "graphdepth/viz/colour_bar.hpp"
#include "graphdepth/viz/html.hpp"

namespace graphdepth::report {

inline std::string scale_of(const ColourBar& bar) {
  std::string colours;
  for (const auto& [red, green, blue] : bar.palette)
    colours += std::format(",rgb({} {} {})", int{red}, int{green}, int{blue});
  std::string labels;
  for (const double metres : bar.ticks(0.17))
    labels += std::format("<span style='left:{:.1f}%'>{:.4g} m</span>", 100 * bar.position_of(metres), metres);
  return std::format("<div class='scale' style='background:linear-gradient(90deg{})'>{}</div>", colours, labels);
}

/// One sample's image, truth, prediction, error and uncertainty in a row. Each pair shares a scale.
inline std::string comparison(std::string_view name, const Sample& sample, const DepthMap& map,
                              const Protocol& protocol) {
  const double shrink = 400 / double(std::max(sample.image.height, sample.image.width));
  const Index height = std::max<Index>(1, std::llround(double(sample.image.height) * shrink));
  const Index width = std::max<Index>(1, std::llround(double(sample.image.width) * shrink));
  FloatImage truth = thumbnail(sample.depth, height, width);
  const FloatImage predicted = thumbnail(map.depth, height, width);
  const FloatImage uncertainty = thumbnail(map.uncertainty, height, width);
  FloatImage error = truth;
  for (std::size_t i = 0; i < error.values.size(); ++i) {
    if (truth.values[i] >= protocol.max_depth) truth.values[i] = 0;
    error.values[i] = truth.values[i] > 0 ? std::max(std::abs(predicted.values[i] - truth.values[i]), 1e-6F) : 0;
  }
  const ColourBar depth_bar = ColourBar::spanning(truth, depth_palette);
  ColourBar error_bar = ColourBar::spanning(error, uncertainty_palette);
  error_bar.low = error_bar.high / 30;

  const auto cell = [&](const char* title, const Image& image) {
    return std::format("<figure><figcaption>{}</figcaption>{}</figure>", title, inline_image(image, title));
  };
  // No colour of either palette is grey.
  const auto coloured = [](const FloatImage& metres, const ColourBar& bar) {
    return bar.paint(metres, {150, 150, 150});
  };
  const DepthMetrics scores = score_depth(map.depth, sample.depth, protocol);
  return std::format("<h3>{} <span>{}</span></h3><div class='sample'>{}{}{}{}{}<div></div>{}{}</div>\n", escaped(name),
                     scores.images > 0 ? std::format("RMSE {:.3g} m, AbsRel {:.3g}", scores.rmse, scores.abs_rel) : "",
                     cell("Image", thumbnail(sample.image, height, width)), cell("Truth", coloured(truth, depth_bar)),
                     cell("Prediction", coloured(predicted, depth_bar)), cell("Error", coloured(error, error_bar)),
                     cell("Uncertainty", coloured(uncertainty, error_bar)), scale_of(depth_bar), scale_of(error_bar));
}

}  // namespace graphdepth::report
