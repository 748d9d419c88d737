#pragma once

#include <algorithm>

#include "graphdepth/tensor/launch.hpp"

/// Elementwise calls and reductions of views, which operations and their gradients are both made of.
namespace graphdepth::detail {

/// NumPy's rule: shapes line up at their last axes, and a size of one repeats.
[[gnu::noinline]] inline Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape both = a.rank() >= b.rank() ? a : b;
  for (int axis = -1; axis >= -std::min(a.rank(), b.rank()); --axis) {
    require(a[axis] == b[axis] || a[axis] == 1 || b[axis] == 1, "shapes ", a, " and ", b, " do not broadcast");
    both[axis] = a[axis] == 1 ? b[axis] : a[axis];
  }
  return both;
}

struct Constants {
  double p = 0, q = 0;
};

[[gnu::noinline]] inline View map(ElementwiseOp function, const View& a, const View& b = {}, Constants constants = {},
                                  const View& c = {}) {
  Shape shape = a.shape();
  for (const View* other : {&b, &c}) shape = *other ? broadcast_shapes(shape, other->shape()) : shape;
  const auto expanded = [&](const View& view) { return view ? view.broadcast(shape) : view; };
  View y = output_like(a, shape);
  launch(op::Elementwise{function, expanded(a), expanded(b), expanded(c), y, constants.p, constants.q});
  return y;
}

inline View scaled(const View& x, double factor, double offset = 0) {
  return map(ElementwiseOp::affine, x, {}, {factor, offset});
}

inline View as_type(const View& x, DType type) { return x.dtype() == type ? x : copied(x, type); }

/// `shape` as [outer, count, inner], where the count is that of `axis`.
inline Shape around_axis(const Shape& shape, Index axis) {
  const int middle = shape.axis(axis);
  return {shape.elements(0, middle), shape[middle], shape.elements(middle + 1)};
}

/// Reduces the axes whose size is one in `kept`, which has x's rank. Each run of adjacent axes is one call.
/// Integers may come back as int64.
[[gnu::noinline]] inline View reduce(Reduction reduction, View x, const Shape& kept, double scale = 1) {
  if (x.size() == 0) {
    require(reduction == Reduction::sum || kept.elements() == 0, "an empty tensor has no maximum or minimum");
    return filled(x.device(), x.dtype(), kept, 0 * scale);
  }
  for (int first = 0; first < kept.rank(); ++first) {
    if (x.dim(first) == kept[first]) continue;
    Shape shape = x.shape();
    int last = first;
    for (; last < kept.rank() && kept[last] == 1; ++last) shape[last] = 1;
    const Shape split{shape.elements(0, first), x.shape().elements(first, last), shape.elements(last)};
    const View y = output(x.device(), is_floating(x.dtype()) ? x.dtype() : DType::int64, shape);
    const View from = contiguous(x).reshaped(split);
    const View to = y.reshaped({split[0], split[2]});
    if (is_floating(x.dtype())) {
      launch(op::Reduce{reduction, from, to, std::exchange(scale, 1)});
    } else {
      launch(op::IntegerReduce{reduction, from, to});
    }
    x = y;
  }
  return x;
}

/// The gradient of a broadcast: sums `gradient` down to the shape that was broadcast.
[[gnu::noinline]] inline View sum_to(const View& gradient, const Shape& shape) {
  if (gradient.shape() == shape) return gradient;
  Shape kept = gradient.shape();
  for (int axis = -kept.rank(); axis < 0; ++axis) kept[axis] = axis < -shape.rank() ? 1 : shape[axis];
  return contiguous(reduce(Reduction::sum, gradient, kept)).reshaped(shape);
}

}  // namespace graphdepth::detail
