#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "graphdepth/fusion/band_matrix.hpp"
#include "graphdepth/models/depth_map.hpp"
#include "graphdepth/vision/thumbnail.hpp"

namespace graphdepth::detail {

/// A coarse grid over an image, whose edges are strong within a surface and weak where the predicted depth or the
/// colour changes. Corrections of log depth are fields on its nodes. It borrows the image and its map.
class SurfaceGraph {
 public:
  /// How a pixel interpolates a field: bilinearly, but mostly from the nodes that are on its own surface.
  struct Taps {
    std::array<Index, 4> nodes;  ///< In ascending order.
    std::array<float, 4> weights;
    float mismatch;  ///< Above zero as the pixel differs from all four nodes.

    double operator()(std::span<const double> field) const {
      double value = 0;
      for (std::size_t i = 0; i < 4; ++i) value += weights[i] * field[nodes[i]];
      return value;
    }

    double variance(const BandMatrix& covariance) const {
      double total = 0;
      for (std::size_t i = 0; i < 4; ++i) {
        const double* row = &covariance[nodes[i], 0];
        total += weights[i] * (weights[0] * row[nodes[0]] + weights[1] * row[nodes[1]] + weights[2] * row[nodes[2]] +
                               weights[3] * row[nodes[3]]);
      }
      return total;
    }

    /// Adds an observation of this pixel to the upper triangle of a precision matrix.
    void add_to(BandMatrix& matrix, double precision) const {
      for (std::size_t i = 0; i < 4; ++i) {
        for (std::size_t j = i; j < 4; ++j) matrix[nodes[i], nodes[j]] += precision * weights[i] * weights[j];
      }
    }
    void add_to(std::span<double> field, double value) const {
      for (std::size_t i = 0; i < 4; ++i) field[nodes[i]] += value * weights[i];
    }
  };

  /// A factorisation costs the nodes times the square of the shorter side, which is about `work`.
  SurfaceGraph(const ImageView& image, const DepthMap& map, double work)
      : image_(image), map_(&map), grid_(grid_for({image.height, image.width}, work)), nodes_(size()) {
    const Image colours = thumbnail(image, grid_.height, grid_.width);
    const FloatImage depth = thumbnail(map.depth, samples * grid_.height, samples * grid_.width);
    const FloatImage uncertainty = thumbnail(map.uncertainty, depth.height, depth.width);
    for (Index y = 0; y < grid_.height; ++y) {
      for (Index x = 0; x < grid_.width; ++x) {
        // The median sample, since a mean across an edge would lie on neither surface.
        std::array<Index, samples * samples> pixels{};
        for (Index i = 0; i < samples * samples; ++i)
          pixels[i] = (samples * y + i / samples) * depth.width + samples * x + i % samples;
        std::ranges::nth_element(pixels, pixels.begin() + pixels.size() / 2, {},
                                 [&](Index i) { return depth.values[i]; });
        const float metres = std::max(1e-3F, depth.values[pixels[pixels.size() / 2]]);
        const float error = uncertainty.values[pixels[pixels.size() / 2]];
        const auto [red, green, blue] = ImageView(colours).rgb(y, x);
        nodes_[node_at(y, x)] = {std::log(metres),
                                 {float(red), float(green), float(blue)},
                                 is_finite(error) ? std::clamp(error / metres, 1e-3F, 1.F) : 0.1F};
      }
    }
    double mean = 0;
    for (const Node& node : nodes_) mean += std::log(node.error) / double(size());
    for (Node& node : nodes_) node.error /= float(std::exp(mean));
  }

  Index size() const { return grid_.height * grid_.width; }

  /// The weighted Laplacian, with `ridge` on its diagonal. An edge within a plain surface has a weight of about 1.
  BandMatrix laplacian(double ridge) const {
    BandMatrix matrix(size(), std::min(grid_.height, grid_.width) + 1);
    // A coarser grid has larger steps within a surface.
    const auto depth_scale = float(0.014 * std::sqrt(64 / std::sqrt(grid_.area())));
    const auto join = [&](Index from, Index to) {
      const Node& a = nodes_[from];
      const Node& b = nodes_[to];
      const double contrast = 1 + distance(a, b, depth_scale, 35);
      const double weight = 1 / (contrast * std::sqrt(contrast * a.error * b.error)) + 3e-4;
      matrix[from, from] += weight;
      matrix[to, to] += weight;
      matrix[from, to] -= weight;
    };
    for (Index y = 0; y < grid_.height; ++y) {
      for (Index x = 0; x < grid_.width; ++x) {
        matrix[node_at(y, x), node_at(y, x)] += ridge;
        if (y > 0) join(node_at(y - 1, x), node_at(y, x));
        if (x > 0) join(node_at(y, x - 1), node_at(y, x));
      }
    }
    return matrix;
  }

  Taps taps(Index y, Index x) const {
    return taps(y, x, between(y, image_.height, grid_.height), between(x, image_.width, grid_.width));
  }

  /// Calls `visit(index of the pixel, its taps)` for each pixel that shows a surface.
  void for_each_surface_pixel(const auto& visit) const {
    std::vector<Between> columns(image_.width);
    for (Index x = 0; x < image_.width; ++x) columns[x] = between(x, image_.width, grid_.width);
    for (Index y = 0; y < image_.height; ++y) {
      const Between row = between(y, image_.height, grid_.height);
      for (Index x = 0; x < image_.width; ++x) {
        if (map_->shows_surface(y, x)) visit(y * image_.width + x, taps(y, x, row, columns[x]));
      }
    }
  }

 private:
  static constexpr Index samples = 3;

  struct Node {
    float log_depth = 0;
    std::array<float, 3> colour{};
    float error = 0;  ///< The predicted relative error, over the image's usual one.
  };
  struct Between {
    Index first = 0;
    float fraction = 0;
  };

  static Size grid_for(Size image, double work) {
    const auto [shorter, longer] = std::minmax(image.height, image.width);
    const double nodes_per_pixel =
        std::min(1.0, std::pow(work / (std::pow(double(shorter), 3) * double(longer)), 0.25));
    const auto side = [&](Index pixels) { return std::max<Index>(2, std::llround(double(pixels) * nodes_per_pixel)); };
    return {side(image.height), side(image.width)};
  }

  /// Nodes are numbered along the shorter side, which keeps the band narrow.
  Index node_at(Index y, Index x) const {
    return grid_.height <= grid_.width ? x * grid_.height + y : y * grid_.width + x;
  }

  static Between between(Index pixel, Index pixels, Index nodes) {
    const double at = std::clamp((double(pixel) + 0.5) * double(nodes) / double(pixels) - 0.5, 0.0, double(nodes - 1));
    const Index first = std::min(Index(at), nodes - 2);
    return {first, float(at - double(first))};
  }

  static float distance(const Node& a, const Node& b, float depth_scale, float colour_scale) {
    const auto squared = [](float x) { return x * x; };
    return squared(a.log_depth - b.log_depth) * (1 / squared(depth_scale)) +
           (squared(a.colour[0] - b.colour[0]) + squared(a.colour[1] - b.colour[1]) +
            squared(a.colour[2] - b.colour[2])) *
               (1 / squared(colour_scale));
  }

  [[gnu::always_inline]] Taps taps(Index y, Index x, Between row, Between column) const {
    const auto [red, green, blue] = image_.rgb(y, x);
    const Node pixel{std::log(map_->depth(y, x)), {float(red), float(green), float(blue)}};
    const Index first = node_at(row.first, column.first);
    const Index side = std::min(grid_.height, grid_.width);
    const auto [along, across] = grid_.height <= grid_.width ? std::pair{row.fraction, column.fraction}
                                                             : std::pair{column.fraction, row.fraction};
    Taps result{{first, first + 1, first + side, first + side + 1},
                {(1 - along) * (1 - across), along * (1 - across), (1 - along) * across, along * across},
                0};
    float total = 0;
    for (std::size_t i = 0; i < 4; ++i) {
      const float contrast = 1 + distance(pixel, nodes_[result.nodes[i]], 0.06F, 128);
      total += result.weights[i] = (result.weights[i] + 0.02F) / (contrast * contrast);
    }
    for (float& weight : result.weights) weight *= 1 / total;
    result.mismatch = std::min(std::sqrt(1.08F / total) - 1, 100.F);
    return result;
  }

  ImageView image_;
  const DepthMap* map_;
  Size grid_;
  std::vector<Node> nodes_;
};

}  // namespace graphdepth::detail
