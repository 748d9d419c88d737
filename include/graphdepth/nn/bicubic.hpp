#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>
#include <vector>

#include "graphdepth/nn/window.hpp"
#include "graphdepth/tensor/layout.hpp"
#include "graphdepth/tensor/matmul.hpp"

namespace graphdepth {
namespace detail {

inline double keys_kernel(double distance) {
  constexpr double a = -0.75;
  const double x = std::abs(distance);
  return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : a * (((x - 5) * x + 8) * x - 4);
}

/// [outputs, inputs], with the type and the device of `like`.
inline View bicubic_matrix(const View& like, Index inputs, Index outputs) {
  std::vector<double> weights(outputs * inputs);
  for (Index i = 0; i < outputs; ++i) {
    const double centre = (double(i) + 0.5) * double(inputs) / double(outputs) - 0.5;
    const auto below = Index(std::floor(centre));
    for (Index tap = below - 1; tap <= below + 2; ++tap)
      weights[i * inputs + std::clamp<Index>(tap, 0, inputs - 1)] += keys_kernel(centre - double(tap));
  }
  return copied(uploaded(like.device(), DType::float64, {outputs, inputs}, weights.data()), like.dtype());
}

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
  [[gnu::noinline]] View matrix(const View& grid, Index length) const {
    std::unique_lock lock(kept_->mutex);
    for (const View& known : kept_->matrices) {
      if (known.dim(0) == length) return known;
    }
    lock.unlock();  // an upload may wait for a device that another thread holds
    const View made = bicubic_matrix(grid, grid.dim(0), length);
    lock.lock();
    return kept_->matrices.emplace_back(made);
  }

  struct Kept {
    std::mutex mutex;
    std::vector<View> matrices;
  };
  std::shared_ptr<Kept> kept_ = std::make_shared<Kept>();
};

}  // namespace detail

/// PyTorch's bicubic interpolation, as a dense product along each axis. So it suits small maps, such as position
/// embeddings, and one NaN spreads through its channel.
template <TensorLike X>
X resize_bicubic(const X& x, Index height, Index width) {
  detail::check_map("resize_bicubic", x);
  require(height > 0 && width > 0, "resize_bicubic: wants a positive size but got ", height, " by ", width);
  const X down(detail::bicubic_matrix(x.view(), x.dim(1), height));
  const X across(detail::bicubic_matrix(x.view(), x.dim(2), width));
  const X rows = matmul(down, reshape(x, {x.dim(0), x.dim(1), x.dim(2) * x.dim(3)}));
  return matmul(across, reshape(rows, x.shape().with(1, height)));
}

}  // namespace graphdepth
