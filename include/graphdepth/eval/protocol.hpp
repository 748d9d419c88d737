#pragma once

#include <string>
#include <string_view>

#include "graphdepth/core/error.hpp"
#include "graphdepth/ops/interpolation.hpp"

namespace graphdepth {

/// Which pixels are scored. Predictions are clamped to the limits, and truth must lie strictly between them.
struct Protocol {
  /// [begin, end) of an axis with `out_of` pixels, scaled to the truth's size and truncated.
  struct Crop {
    Index begin = 0, end = 1, out_of = 1;

    kernels::Span within(Index size) const { return {begin * size / out_of, end * size / out_of}; }
  };

  std::string name;
  double min_depth, max_depth;
  Crop rows{}, columns{};
  std::string crop = "no crop";  ///< Its description.

  static Protocol full(double max_depth) { return {"full", 0.001, max_depth}; }
  /// Eigen's crop, as BTS and ZoeDepth apply it.
  static Protocol nyu() {
    return {"nyu",          0.001,          10,
            {45, 471, 480}, {41, 601, 640}, "Eigen's crop (rows 45 to 470 and columns 41 to 600 of 480 by 640)"};
  }

  /// `full_range` is the cap of the protocol "full".
  static Protocol named(std::string_view name, double full_range) {
    constexpr Index whole = 100'000'000;
    if (name == "full") return full(full_range);
    if (name == "nyu") return nyu();
    if (name == "kitti") {
      return {"kitti", 0.001, 80, {40'810'811, 99'189'189, whole}, {3'594'771, 96'405'229, whole}, "Garg's crop"};
    }
    if (name == "kitti-eigen") {
      return {"kitti-eigen", 0.001, 80, {33'243'240, 91'351'351, whole}, {3'594'770, 96'405'229, whole},
              "Eigen's crop"};
    }
    if (name == "eth3d") return {"eth3d", 0.001, 80};
    require(name == "whu" || name == "midair", "there is no protocol '", name, "'; the protocols are ", names);
    return {std::string(name), 0.001, 1000};
  }
  static constexpr const char* names = "full, nyu, kitti, kitti-eigen, eth3d, whu and midair";

  std::string description() const {
    return text(crop, "; truth above ", min_depth, " and below ", max_depth,
                " m; predictions clamped to those limits, with no scaling; the mean of per-image scores");
  }
};

}  // namespace graphdepth
