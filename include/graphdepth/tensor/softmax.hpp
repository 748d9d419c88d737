#pragma once

#include "graphdepth/tensor/layout.hpp"

namespace graphdepth {

template <TensorLike X>
X softmax(const X& x, Index axis = -1) {
  using namespace detail;
  check_types("softmax", x);
  if (x.shape().axis(axis) != x.rank() - 1) return transpose(softmax(transpose(x, axis, -1)), axis, -1);
  const View y = output_like(x.view());
  launch(op::Softmax{contiguous(x.view()), y});
  return record(X(y), {x}, [y](const X& dy) {
    const View expected = sum_to(map(ElementwiseOp::multiply, dy.view(), y), y.shape().with(-1, 1));
    return map(ElementwiseOp::softmax_gradient, dy.view(), y, {}, expected);
  });
}

template <TensorLike X>
X log_softmax(const X& x, Index axis = -1) {
  using namespace detail;
  check_types("log_softmax", x);
  if (x.shape().axis(axis) != x.rank() - 1) return transpose(log_softmax(transpose(x, axis, -1)), axis, -1);
  const View y = output_like(x.view());
  launch(op::Softmax{.x = contiguous(x.view()), .y = y, .logarithm = true});
  return record(X(y), {x}, [y](const X& dy) {
    return map(ElementwiseOp::log_softmax_gradient, dy.view(), y, {}, sum_to(dy.view(), y.shape().with(-1, 1)));
  });
}

}  // namespace graphdepth
