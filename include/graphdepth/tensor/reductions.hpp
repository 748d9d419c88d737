#pragma once

#include "graphdepth/tensor/autograd.hpp"
#include "graphdepth/tensor/compute.hpp"

/// Reductions over `axes`, or over everything if none are given. With `keepdims`, reduced axes stay, with a size of
/// one.
namespace graphdepth {
namespace detail {

struct ReducedShape {
  Shape kept, result;
  Index count = 1;

  [[gnu::noinline]] ReducedShape(const Shape& shape, const Shape& axes, bool keepdims) : kept(shape) {
    unsigned reduced = axes.rank() == 0 ? ~0U : 0;
    for (const Index axis : axes) reduced |= 1U << shape.axis(axis);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const bool gone = (reduced >> axis & 1) != 0;
      if (gone) count *= std::exchange(kept[axis], 1);
      if (!gone || keepdims) result.push_back(kept[axis]);
    }
  }
};

[[gnu::noinline]] inline AnyTensor sum_or_mean(const AnyTensor& x, const Shape& axes, bool keepdims, bool average) {
  check_types(average ? "mean" : "sum", x);
  const ReducedShape to(x.shape(), axes, keepdims);
  const double scale = average ? 1 / double(to.count) : 1;
  const AnyTensor y(contiguous(reduce(Reduction::sum, x.view(), to.kept, scale)).reshaped(to.result));
  return record(y, {x}, [to, scale, shape = x.shape()](const AnyTensor& dy) {
    return scaled(dy.view(), scale).reshaped(to.kept).broadcast(shape);
  });
}

inline AnyTensor max_or_min(Reduction reduction, const AnyTensor& x, const Shape& axes, bool keepdims) {
  check_types(reduction == Reduction::max ? "max" : "min", x);
  const ReducedShape to(x.shape(), axes, keepdims);
  const View y = contiguous(reduce(reduction, x.view(), to.kept));
  return record(AnyTensor(y.reshaped(to.result)), {x}, [y, values = x.view()](const AnyTensor& dy) {
    const View is_extreme = map(ElementwiseOp::equal, values, y);  // ties share the gradient equally
    const View per_tie =
        map(ElementwiseOp::divide, contiguous(dy.view()).reshaped(y.shape()), sum_to(is_extreme, y.shape()));
    return map(ElementwiseOp::multiply, is_extreme, per_tie);
  });
}

}  // namespace detail

template <TensorLike X>
X sum(const X& x, const Shape& axes = {}, bool keepdims = false) {
  return X(detail::sum_or_mean(x, axes, keepdims, false));
}

template <TensorLike X>
X mean(const X& x, const Shape& axes = {}, bool keepdims = false) {
  return X(detail::sum_or_mean(x, axes, keepdims, true));
}

template <TensorLike X>
X max(const X& x, const Shape& axes = {}, bool keepdims = false) {
  return X(detail::max_or_min(Reduction::max, x, axes, keepdims));
}

template <TensorLike X>
X min(const X& x, const Shape& axes = {}, bool keepdims = false) {
  return X(detail::max_or_min(Reduction::min, x, axes, keepdims));
}

}  // namespace graphdepth
