#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <vector>

#include "graphdepth/vision/thumbnail.hpp"

namespace graphdepth::detail {

/// A patch of one frame and its place in the frame before, in the pixels of a `LumaPyramid`'s finest level.
struct Match {
  Point now, before;
  bool is_textured;  ///< Else it would match almost anywhere.
  bool is_similar;
};

/// A frame's brightness at about 160 by 120, and at half and a quarter of that.
class LumaPyramid {
 public:
  static constexpr Index patch = 8;

  explicit LumaPyramid(const ImageView& image) {
    const double scale = std::sqrt(160.0 * 120 / (double(image.height) * double(image.width)));
    const auto side = [&](Index pixels) {
      return 4 * std::clamp<Index>(std::llround(scale * double(pixels) / 4), patch, 400);
    };
    const Image small = thumbnail(image, side(image.height), side(image.width));
    levels_[0] = {small.height, small.width};
    for (std::size_t i = 0; i < small.pixels.size(); i += 3)
      levels_[0].values.push_back(float(small.pixels[i] + 2 * small.pixels[i + 1] + small.pixels[i + 2]) / 4);
    for (std::size_t level = 1; level < levels_.size(); ++level) levels_[level] = halved(levels_[level - 1]);
  }

  Size size() const { return {levels_[0].height, levels_[0].width}; }

  /// Searches from coarse to fine, up to an eighth of the width away. `before` has the same size.
  std::vector<Match> match(const LumaPyramid& before) const {
    std::vector<Match> matches;
    for (Index y = patch / 2; y + patch / 2 <= size().height; y += 5) {
      for (Index x = patch / 2; x + patch / 2 <= size().width; x += 5) {
        Shift shift{};
        for (int level = 2; level > 0; --level) {
          shift = Search(levels_[level], before.levels_[level], y >> level, x >> level).best(shift, level == 2 ? 4 : 1);
          shift = {2 * shift.down, 2 * shift.across};
        }
        const Search search(levels_[0], before.levels_[0], y, x);
        shift = search.best(shift, 2);
        const Point exact = search.refined(shift);
        matches.push_back({.now = {double(x), double(y)},
                           .before = {double(x) + exact.x, double(y) + exact.y},
                           .is_textured = search.variance() > 30,
                           .is_similar = search.cost(shift) < 0.3F * search.variance() + 8});
      }
    }
    return matches;
  }

 private:
  struct Shift {
    Index down, across;
  };

  class Search {
   public:
    Search(const FloatImage& now, const FloatImage& before, Index y, Index x)
        : now_(&now),
          before_(&before),
          top_(std::clamp<Index>(y - patch / 2, 0, now.height - patch)),
          left_(std::clamp<Index>(x - patch / 2, 0, now.width - patch)),
          variance_(variance_of([&](Index row, Index column) { return now(top_ + row, left_ + column); })) {}

    float variance() const { return variance_; }

    /// The variance of the difference, which ignores a change of exposure.
    float cost(Shift shift) const {
      const Index top = top_ + shift.down;
      const Index left = left_ + shift.across;
      if (top < 0 || left < 0 || top + patch > before_->height || left + patch > before_->width) return outside;
      return variance_of([&](Index row, Index column) {
        return (*now_)(top_ + row, left_ + column) - (*before_)(top + row, left + column);
      });
    }

    /// Of equal matches, as on a plain wall, it takes the nearest to `centre`.
    Shift best(Shift centre, Index radius) const {
      Shift found = centre;
      float lowest = outside;
      for (Index down = -radius; down <= radius; ++down) {
        for (Index across = -radius; across <= radius; ++across) {
          const Shift shift{centre.down + down, centre.across + across};
          const float penalised = cost(shift) + 0.5F * float(down * down + across * across);
          if (penalised >= lowest) continue;
          lowest = penalised;
          found = shift;
        }
      }
      return found;
    }

    /// By a parabola through the costs on each axis.
    Point refined(Shift shift) const {
      const auto offset = [&, middle = cost(shift)](Index down, Index across) {
        const float first = cost({shift.down - down, shift.across - across});
        const float last = cost({shift.down + down, shift.across + across});
        const float bend = first + last - 2 * middle;
        return std::max(first, last) < outside && bend > 0 && middle > 0
                   ? std::clamp((first - last) / (2 * bend), -0.5F, 0.5F)
                   : 0;
      };
      return {double(shift.across) + offset(0, 1), double(shift.down) + offset(1, 0)};
    }

   private:
    static constexpr float outside = 1e9;

    static float variance_of(const auto& value_at) {
      std::array<float, patch> sums{};
      std::array<float, patch> squares{};
      for (Index row = 0; row < patch; ++row) {
        for (Index column = 0; column < patch; ++column) {
          const float value = value_at(row, column);
          sums[column] += value;
          squares[column] += value * value;
        }
      }
      const auto mean = [](const auto& parts) {
        return std::ranges::fold_left(parts, 0.F, std::plus()) / (patch * patch);
      };
      return mean(squares) - mean(sums) * mean(sums);
    }

    const FloatImage *now_, *before_;
    Index top_, left_;
    float variance_;
  };

  static FloatImage halved(const FloatImage& fine) {
    FloatImage coarse{fine.height / 2, fine.width / 2};
    for (Index y = 0; y < fine.height; y += 2) {
      for (Index x = 0; x < fine.width; x += 2)
        coarse.values.push_back((fine(y, x) + fine(y, x + 1) + fine(y + 1, x) + fine(y + 1, x + 1)) / 4);
    }
    return coarse;
  }

  std::array<FloatImage, 3> levels_;
};

}  // namespace graphdepth::detail
