#pragma once

#include <cmath>
#include <span>

#include "graphdepth/graphdepth.hpp"
#include "oracle/seeded.hpp"

namespace graphdepth::testing {

/// Made once, since that takes longer than most tests. Nothing may change it.
inline const AnyGraphDepth& small_model() {
  static const AnyGraphDepth model = [] {
    AnyGraphDepth made({.encoder = Encoder::resnet18}, {.random_weights = false});
    seed_weights(made);
    return made;
  }();
  return model;
}

inline constexpr Lens small_lens{.input = {48, 64}, .focal = 52};

inline Image waves(Index height, Index width) {
  Image image{height, width, std::vector<std::uint8_t>(height * width * 3)};
  for (Index i = 0; i < std::ssize(image.pixels); ++i) {
    const Index row = i / 3 / width;
    const double phase = 9.0 * double(row) / double(height) + double((i % 3 + 1) * (i / 3 % width) * 7) / double(width);
    image.pixels[i] = static_cast<std::uint8_t>(128 + 120 * std::sin(phase));
  }
  return image;
}

/// The L2 distance between two maps, against the variation of the second.
inline double map_error(std::span<const float> got, std::span<const float> expected) {
  const auto b = Tensor<float>::from({std::ssize(expected)}, expected);
  return std::sqrt(sum(pow(Tensor<float>::from(b.shape(), got) - b, 2)).item() / sum(pow(b - mean(b), 2)).item());
}

}  // namespace graphdepth::testing
