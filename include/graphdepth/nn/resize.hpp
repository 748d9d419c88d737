#pragma once

#include "graphdepth/nn/window.hpp"
#include "graphdepth/tensor/autograd.hpp"

namespace graphdepth {
namespace detail {

[[gnu::noinline]] inline AnyTensor resize(const AnyTensor& x, Index height, Index width, const AnyTensor& skip,
                                          bool align_corners = false) {
  check_map("resize", x);
  require(height > 0 && width > 0, "resize: wants a positive size but got ", height, " by ", width);
  const View y = output_like(x.view(), {x.dim(0), height, width, x.dim(3) + (skip.defined() ? skip.dim(3) : 0)});
  launch(op::Resize{contiguous(x.view()), contiguous(skip.view()), y, align_corners});
  return record(AnyTensor(y), {x, skip},
                [shape = x.shape(), align_corners](const AnyTensor& gradient, Gradients& inputs) {
                  const View dy = contiguous(gradient.view());
                  if (inputs.wants(1)) inputs.add(1, copied(dy.sliced(3, shape[3], dy.dim(3)), dy.dtype()));
                  if (!inputs.wants(0)) return;
                  const View dx = output_like(dy, shape);
                  launch(op::ResizeGradient{dy, dx, align_corners});
                  inputs.add(0, dx);
                });
}

}  // namespace detail

/// Bilinear. The maps' outer edges line up, or with `align_corners` the centres of their corner pixels.
template <TensorLike X>
X resize(const X& x, Index height, Index width, bool align_corners = false) {
  return X(detail::resize(x, height, width, {}, align_corners));
}

/// `coarse` resized to `skip`, then the channels of `skip`, in one pass.
template <TensorLike X>
X resize_and_concat(const X& coarse, const AnyTensor& skip) {
  detail::check_map("resize_and_concat", skip);
  detail::check_types("resize_and_concat", coarse, skip);
  require(coarse.dim(0) == skip.dim(0), "resize_and_concat: ", coarse.shape(), " and ", skip.shape(),
          " differ in batch");
  return X(detail::resize(coarse, skip.dim(1), skip.dim(2), skip));
}

}  // namespace graphdepth
