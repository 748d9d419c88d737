#pragma once

#include <optional>

#include "graphdepth/nn/window.hpp"
#include "graphdepth/tensor/reductions.hpp"

namespace graphdepth {

struct PoolOptions {
  Size2 size = 2;
  std::optional<Size2> stride{};  ///< The size, unless given.
  Size2 padding = 0;              ///< At most half the size.
};

namespace detail {

inline AnyTensor pool(const char* name, Pooling pooling, const AnyTensor& x, const PoolOptions& options) {
  const Size2 stride = options.stride.value_or(options.size);
  const Window window{{options.size.rows, stride.rows, options.padding.rows},
                      {options.size.columns, stride.columns, options.padding.columns}};
  const View y = output_like(x.view(), window_output_shape(name, x, window, x.dim(-1)));
  require(2 * window.rows.padding <= window.rows.size && 2 * window.columns.padding <= window.columns.size, name,
          ": the padding is more than half the window");
  const bool saves_argmax = pooling == Pooling::max && needs_gradient(x);
  require(!saves_argmax || window.taps() <= 256, name, ": training takes windows of up to 256 pixels, not ",
          window.taps(), "; use max() over the axes");
  const View argmax = saves_argmax ? output(x.device(), DType::uint8, y.shape()) : View();
  launch(op::Pool{pooling, contiguous(x.view()), y, argmax, window});
  return record(AnyTensor(y), {x}, [=, shape = x.shape()](const AnyTensor& dy) {
    View dx = output_like(dy.view(), shape);
    launch(op::PoolGradient{pooling, contiguous(dy.view()), argmax, dx, window});
    return dx;
  });
}

}  // namespace detail

template <TensorLike X>
X max_pool(const X& x, const PoolOptions& options = {}) {
  return X(detail::pool("max_pool", Pooling::max, x, options));
}

/// Padding counts as zeros.
template <TensorLike X>
X average_pool(const X& x, const PoolOptions& options = {}) {
  return X(detail::pool("average_pool", Pooling::average, x, options));
}

/// [batch, height, width, channels] to [batch, 1, 1, channels].
template <TensorLike X>
X global_average_pool(const X& x) {
  detail::check_map("global_average_pool", x);
  return mean(x, {1, 2}, true);
}

}  // namespace graphdepth
