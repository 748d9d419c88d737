#pragma once

#include "graphdepth/tensor/autograd.hpp"
#include "graphdepth/tensor/compute.hpp"

/// Reductions over `axes`, or over everything if none are given. With `keepdims`, reduced axes stay, with a size of
/// one.
namespace graphdepth {

/// One axis, or a list of them.
struct Dims : Shape {
  Dims() = default;
  Dims(std::initializer_list<Index> axes) : Shape(axes) {}
  Dims(const Shape& axes) : Shape(axes) {}
  Dims(std::integral auto axis) : Shape{static_cast<Index>(axis)} {}
};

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
  if (average) check_types("mean", x);
  const ReducedShape to(x.shape(), axes, keepdims);
  const double scale = average ? 1 / double(to.count) : 1;
  const View y = contiguous(reduce(Reduction::sum, x.view(), to.kept, scale)).reshaped(to.result);
  if (!is_floating(x.dtype())) return AnyTensor(as_type(y, DType::int64));
  return record(AnyTensor(y), {x}, [to, scale, shape = x.shape()](const AnyTensor& dy) {
    return scaled(dy.view(), scale).reshaped(to.kept).broadcast(shape);
  });
}

inline AnyTensor max_or_min(Reduction reduction, const AnyTensor& x, const Shape& axes, bool keepdims) {
  const ReducedShape to(x.shape(), axes, keepdims);
  const View y = contiguous(as_type(reduce(reduction, x.view(), to.kept), x.dtype()));
  return record(AnyTensor(y.reshaped(to.result)), {x}, [y, values = x.view()](const AnyTensor& dy) {
    const View is_extreme = map(ElementwiseOp::equal, values, y);  // ties share the gradient equally
    const View per_tie =
        map(ElementwiseOp::divide, contiguous(dy.view()).reshaped(y.shape()), sum_to(is_extreme, y.shape()));
    return map(ElementwiseOp::multiply, is_extreme, per_tie);
  });
}

inline AnyTensor variance(const AnyTensor& x, const Shape& axes, bool keepdims, double correction) {
  check_types("var", x);
  const ReducedShape to(x.shape(), axes, keepdims);
  const double scale = 1 / std::max(double(to.count) - correction, 0.0);
  const View values = as_type(x.view(), acc_type(x.dtype()));
  const View centred =
      map(ElementwiseOp::subtract, values, reduce(Reduction::sum, values, to.kept, 1 / double(to.count)));
  const View squares = reduce(Reduction::sum, map(ElementwiseOp::multiply, centred, centred), to.kept);
  const AnyTensor y(as_type(scaled(squares, scale), x.dtype()).reshaped(to.result));
  return record(y, {x}, [centred, scale, kept = to.kept](const AnyTensor& dy) {
    const View factor = scaled(as_type(dy.view(), centred.dtype()), 2 * scale).reshaped(kept);
    return as_type(map(ElementwiseOp::multiply, centred, factor), dy.dtype());
  });
}

}  // namespace detail

/// Bool and integer tensors sum to int64.
template <TensorLike X>
FloatingOr<X, std::int64_t> sum(const X& x, const Dims& axes = {}, bool keepdims = false) {
  return FloatingOr<X, std::int64_t>(detail::sum_or_mean(x, axes, keepdims, false));
}

template <TensorLike X>
X mean(const X& x, const Dims& axes = {}, bool keepdims = false) {
  return X(detail::sum_or_mean(x, axes, keepdims, true));
}

template <TensorLike X>
X max(const X& x, const Dims& axes = {}, bool keepdims = false) {
  return X(detail::max_or_min(Reduction::max, x, axes, keepdims));
}

template <TensorLike X>
X min(const X& x, const Dims& axes = {}, bool keepdims = false) {
  return X(detail::max_or_min(Reduction::min, x, axes, keepdims));
}

/// The sum of squared deviations over (count - `correction`).
template <TensorLike X>
X var(const X& x, const Dims& axes = {}, bool keepdims = false, double correction = 1) {
  return X(detail::variance(x, axes, keepdims, correction));
}

}  // namespace graphdepth
