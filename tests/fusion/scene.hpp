#pragma once

#include <doctest/doctest.h>

#include <cmath>

#include "graphdepth/core/random.hpp"
#include "graphdepth/models/depth_map.hpp"

namespace graphdepth::testing {

/// A textured wall at 4 m with a panel at 2 m before it, as a camera that has moved to the right and forwards sees it.
struct PanelScene {
  static constexpr Index height = 120, width = 160;
  static constexpr double focal = 150;

  double right = 0, forward = 0;
  double panel_left = 0.1;  ///< In metres.
  double texture_seed = 0;

  bool on_panel(Index y, Index x) const {
    const auto [across, down] = place(y, x, 2);
    return across > panel_left && across < panel_left + 0.5 && std::abs(down) < 0.5;
  }
  double depth(Index y, Index x) const { return (on_panel(y, x) ? 2 : 4) - forward; }

  Image image() const {
    Image shown{height, width};
    for (Index y = 0; y < height; ++y) {
      for (Index x = 0; x < width; ++x) {
        const bool near = on_panel(y, x);
        const auto [across, down] = place(y, x, near ? 2 : 4);
        const double value = near ? texture(2 * (across - panel_left), 2 * down) : texture(across, down);
        for (const double base : {near ? 180 : 80, 120, near ? 80 : 180})
          shown.pixels.push_back(std::uint8_t(base + value));
      }
    }
    return shown;
  }

  /// A prediction that is wrong by one factor on the wall and by another on the panel.
  DepthMap predicted(double wall, double panel) const {
    DepthMap map{{height, width}, {height, width}, focal};
    for (Index y = 0; y < height; ++y) {
      for (Index x = 0; x < width; ++x) {
        map.depth.values.push_back(float(depth(y, x) * (on_panel(y, x) ? panel : wall)));
        map.uncertainty.values.push_back(0.1F * map.depth.values.back());
      }
    }
    return map;
  }

  /// The relative error that 99% of the pixels stay within.
  double error_of(const DepthMap& map) const {
    std::vector<double> errors(height * width);
    for (Index i = 0; i < height * width; ++i)
      errors[i] = std::abs(map.depth.values[i] / depth(i / width, i % width) - 1);
    std::ranges::sort(errors);
    return errors[errors.size() * 99 / 100];
  }

 private:
  std::pair<double, double> place(Index y, Index x, double plane) const {
    const double metres_per_pixel = (plane - forward) / focal;
    return {right + (double(x) + 0.5 - width / 2.0) * metres_per_pixel,
            (double(y) + 0.5 - height / 2.0) * metres_per_pixel};
  }

  double texture(double x, double y) const {
    double value = 0;
    for (int wave = 1; wave <= 8; ++wave) {
      const double angle = wave * (2.4 + texture_seed);
      value += 8 * std::sin(3.3 * wave * (x * std::cos(angle) + y * std::sin(angle)) + wave * wave);
    }
    return value;
  }
};

}  // namespace graphdepth::testing
