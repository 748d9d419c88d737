#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>
#include <vector>

#include "graphdepth/tensor/matmul.hpp"

namespace graphdepth::detail {

/// Resizes a constant square grid as PyTorch's bicubic interpolation does, by a matrix product along each axis. It
/// keeps the matrices, because a step that a GPU replays cannot upload them.
class BicubicResize {
 public:
  /// [side, side, channels] to [height, width, channels].
  View operator()(const View& grid, Index height, Index width) const {
    const View rows = multiply_matrices(matrix(grid, height), grid.reshaped({grid.dim(0), grid.shape().elements(1)}));
    return multiply_matrices(matrix(grid, width), rows.reshaped(grid.shape().with(0, height)));
  }

 private:
  static double keys_kernel(double distance) {
    constexpr double a = -0.75;
    const double x = std::abs(distance);
    return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : a * (((x - 5) * x + 8) * x - 4);
  }

  [[gnu::noinline]] View matrix(const View& grid, Index length) const {
    std::unique_lock lock(kept_->mutex);
    for (const View& known : kept_->matrices) {
      if (known.dim(0) == length) return known;
    }
    lock.unlock();  // an upload may wait for a device that another thread holds
    const Index side = grid.dim(0);
    std::vector<double> weights(length * side);
    for (Index i = 0; i < length; ++i) {
      const double centre = (double(i) + 0.5) * double(side) / double(length) - 0.5;
      const auto below = Index(std::floor(centre));
      for (Index tap = below - 1; tap <= below + 2; ++tap)
        weights[i * side + std::clamp<Index>(tap, 0, side - 1)] += keys_kernel(centre - double(tap));
    }
    const View made = copied(uploaded(grid.device(), DType::float64, {length, side}, weights.data()), grid.dtype());
    lock.lock();
    return kept_->matrices.emplace_back(made);
  }

  struct Kept {
    std::mutex mutex;
    std::vector<View> matrices;
  };
  std::shared_ptr<Kept> kept_ = std::make_shared<Kept>();
};

}  // namespace graphdepth::detail
