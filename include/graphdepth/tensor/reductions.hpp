#pragma once

#include "graphdepth/tensor/autograd.hpp"
#include "graphdepth/tensor/compute.hpp"

/// Reductions over `axes`, or over everything if none are given. With `keep`, reduced axes stay, with a size of one.
namespace graphdepth {
namespace detail {

struct ReducedShape {
  Shape kept, result;
  Index count = 1;

  [[gnu::noinline]] ReducedShape(const Shape& shape, const Shape& axes, bool keep) : kept(shape) {
    unsigned reduced = axes.rank() == 0 ? ~0U : 0;
    for (const Index axis : axes) reduced |= 1U << shape.axis(axis);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const bool gone = (reduced >> axis & 1) != 0;
      if (gone) count *= std::exchange(kept[axis], 1);
      if (!gone || keep) result.push_back(kept[axis]);
    }
  }
};

[[gnu::noinline]] inline AnyTensor total(const AnyTensor& x, const Shape& axes, bool keep, bool average) {
  check_types(average ? "mean" : "sum", x);
  const ReducedShape to(x.shape(), axes, keep);
  const double scale = average ? 1 / double(to.count) : 1;
  const AnyTensor y(contiguous(reduce(Reduction::sum, x.view(), to.kept, scale)).reshaped(to.result));
  return record(y, {x}, [to, scale, shape = x.shape()](const AnyTensor& dy) {
    return scaled(dy.view(), scale).reshaped(to.kept).broadcast(shape);
  });
}

inline AnyTensor extreme(Reduction reduction, const AnyTensor& x, const Shape& axes, bool keep) {
  check_types(reduction == Reduction::max ? "max" : "min", x);
  const ReducedShape to(x.shape(), axes, keep);
  const View y = contiguous(reduce(reduction, x.view(), to.kept));
  return record(AnyTensor(y.reshaped(to.result)), {x}, [y, values = x.view()](const AnyTensor& dy) {
    const View winners = map(ElementwiseOp::equal, values, y);  // ties share the gradient equally
    const View share =
        map(ElementwiseOp::divide, contiguous(dy.view()).reshaped(y.shape()), sum_to(winners, y.shape()));
    return map(ElementwiseOp::multiply, winners, share);
  });
}

}  // namespace detail

template <TensorLike X>
X sum(const X& x, const Shape& axes = {}, bool keep = false) {
  return X(detail::total(x, axes, keep, false));
}

template <TensorLike X>
X mean(const X& x, const Shape& axes = {}, bool keep = false) {
  return X(detail::total(x, axes, keep, true));
}

template <TensorLike X>
X max(const X& x, const Shape& axes = {}, bool keep = false) {
  return X(detail::extreme(Reduction::max, x, axes, keep));
}

template <TensorLike X>
X min(const X& x, const Shape& axes = {}, bool keep = false) {
  return X(detail::extreme(Reduction::min, x, axes, keep));
}

}  // namespace graphdepth
