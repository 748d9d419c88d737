#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "graphdepth/io/stored_depth.hpp"

namespace graphdepth {

using Rgb = std::array<std::uint8_t, 3>;

/// Colours at equal steps, from the low end of a scale to the high end.
using Palette = std::array<Rgb, 8>;

/// Near is light and warm and far is dark. Lightness falls all the way, so the order survives colour blindness.
inline constexpr Palette depth_palette = {{{255, 246, 178},
                                           {253, 200, 90},
                                           {247, 143, 62},
                                           {226, 88, 84},
                                           {176, 52, 122},
                                           {112, 42, 142},
                                           {52, 40, 120},
                                           {14, 22, 62}}};
inline constexpr Palette uncertainty_palette = {{{10, 22, 44},
                                                 {20, 52, 94},
                                                 {22, 88, 130},
                                                 {26, 126, 144},
                                                 {52, 163, 144},
                                                 {116, 196, 138},
                                                 {192, 223, 148},
                                                 {252, 248, 200}}};

/// Maps metres to colours on a logarithmic scale, which gives near and far things the same relative detail.
struct ColourBar {
  double low, high;
  Palette palette = depth_palette;

  /// Spans all but the outer percentiles of the valid values, so that a few stray pixels do not flatten the rest.
  static ColourBar spanning(const FloatImage& metres, const Palette& palette) {
    std::vector<float> values;
    const std::size_t step = metres.values.size() >> 17 | 1;
    for (std::size_t i = 0; i < metres.values.size(); i += step) {
      if (is_valid_depth(metres.values[i])) values.push_back(metres.values[i]);
    }
    if (values.empty()) return {1, 10, palette};
    const auto ranked = [&](std::size_t rank) {
      std::ranges::nth_element(values, values.begin() + Index(rank));
      return values[rank];
    };
    const double low = ranked(values.size() / 100);
    const double high = ranked(values.size() - 1 - values.size() / 100);
    return {std::min(low, high / 1.01), high, palette};
  }

  /// 0 at `low` and 1 at `high`.
  double position_of(double metres) const { return std::log(metres / low) / std::log(high / low); }

  Rgb colour_at(double position) const {
    const double place = std::clamp(position, 0.0, 1.0) * double(palette.size() - 1);
    const std::size_t below = std::min(static_cast<std::size_t>(place), palette.size() - 2);
    Rgb colour{};
    for (std::size_t channel = 0; channel < 3; ++channel) {
      const double mixed =
          std::lerp(double(palette[below][channel]), double(palette[below + 1][channel]), place - double(below));
      colour[channel] = static_cast<std::uint8_t>(std::lround(mixed));
    }
    return colour;
  }

  /// Missing depth is black.
  Rgb colour_of(float metres) const { return is_valid_depth(metres) ? colour_at(position_of(metres)) : Rgb{}; }

  Image paint(const FloatImage& metres, Rgb missing = {}) const {
    constexpr int steps = 1024;  // Neighbours in this table differ by less than one level.
    std::array<Rgb, steps + 1> table{};
    for (int i = 0; i <= steps; ++i) table[i] = colour_at(double(i) / steps);
    const auto gain = float(steps / std::log(high / low));
    const auto offset = float(0.5 - gain * std::log(low));
    Image image{metres.height, metres.width, std::vector<std::uint8_t>(3 * metres.values.size())};
    auto pixel = image.pixels.begin();
    for (const float value : metres.values) {
      // With the bound first, the NaN of a bar that has no length gives way to it.
      const Rgb& colour = is_valid_depth(value)
                              ? table[int(std::min(float{steps}, std::max(0.F, gain * std::log(value) + offset)))]
                              : missing;
      for (const std::uint8_t level : colour) *pixel++ = level;
    }
    return image;
  }

  /// Round values on the bar, in order, whose positions are at least `spacing` apart. Rounder ones are placed first.
  std::vector<double> ticks(double spacing) const {
    std::vector<double> placed;
    const auto place = [&](double value) {
      const auto crowds = [&](double other) { return std::abs(position_of(value) - position_of(other)) < spacing; };
      if (value >= low && value <= high && std::none_of(placed.begin(), placed.end(), crowds)) placed.push_back(value);
    };
    // Each round adds finer multiples of every power of ten: 1, then 5, 2, the other digits, halves, tenths...
    constexpr auto rounds = std::to_array<std::array<double, 2>>(
        {{1, 10}, {5, 10}, {2, 10}, {1, 1}, {1, 0.5}, {1, 0.2}, {1, 0.1}, {1, 0.05}, {1, 0.01}});
    for (const auto& [first, step] : rounds) {
      if (step < 0.5 && placed.size() >= 3) break;
      for (auto power = int(std::floor(std::log10(low))); power <= std::log10(high); ++power) {
        for (int i = 0; first + i * step < 10; ++i) place((first + i * step) * std::pow(10.0, power));
      }
    }
    std::sort(placed.begin(), placed.end());
    return placed;
  }
};

}  // namespace graphdepth
