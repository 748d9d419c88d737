#pragma once

#include <vector>

#include "graphdepth/tensor/autograd.hpp"
#include "graphdepth/tensor/compute.hpp"

/// Operations that rearrange, copy or convert values. Those that give a view share their input's values.
namespace graphdepth {

/// A view if `x` is contiguous, else a copy. One size may be -1, for whatever is left.
template <TensorLike X>
X reshape(const X& x, Shape shape) {
  if (const Index* open = std::find(shape.begin(), shape.end(), -1); open != shape.end()) {
    const Index axis = open - shape.begin();
    const Index known = shape.with(axis, 1).elements();
    require(known > 0 && x.size() % known == 0, "reshape: cannot see ", x.shape(), " as ", shape);
    shape[axis] = x.size() / known;
  }
  return record(X(detail::contiguous(x.view()).reshaped(shape)), {x},
                [from = x.shape()](const X& dy) { return detail::contiguous(dy.view()).reshaped(from); });
}

/// A view whose axis i is axis `axes[i]` of `x`.
template <TensorLike X>
X permute(const X& x, const Shape& axes) {
  const X y(x.view().permuted(axes));
  Shape inverse = axes;
  for (int axis = 0; axis < axes.rank(); ++axis) inverse[axes[axis]] = axis;
  return record(y, {x}, [inverse](const X& dy) { return dy.view().permuted(inverse); });
}

/// A view with two axes swapped.
template <TensorLike X>
X transpose(const X& x, Index first = -2, Index second = -1) {
  Shape axes = x.shape();
  for (int axis = 0; axis < axes.rank(); ++axis) axes[axis] = axis;
  std::swap(axes[x.shape().axis(first)], axes[x.shape().axis(second)]);
  return permute(x, axes);
}

namespace detail {

/// The view `part(x)`, which sees no element twice. The gradients of many parts add up in one buffer.
template <class Part>
AnyTensor subview(const AnyTensor& x, Part part) {
  return record(AnyTensor(part(x.view())), {x}, [part, shape = x.shape()](const AnyTensor& dy, Gradients& inputs) {
    const View earlier = inputs.take(0);
    const View dx = earlier ? earlier : zeros_like(dy.view(), shape);
    const View own = part(dx);
    launch(op::Elementwise{.function = ElementwiseOp::add, .a = own, .b = dy.view(), .y = own});
    inputs.add(0, dx);
  });
}

}  // namespace detail

/// A view of [begin, end) along `axis`. Negative limits count from the end.
template <TensorLike X>
X slice(const X& x, Index axis, Index begin, Index end, Index step = 1) {
  if (begin < 0) begin += x.dim(axis);
  if (end < 0) end += x.dim(axis);
  return X(detail::subview(x, [=](const View& whole) { return whole.sliced(axis, begin, end, step); }));
}

/// A view that repeats `x` to `shape`.
template <TensorLike X>
X broadcast_to(const X& x, const Shape& shape) {
  return record(X(x.view().broadcast(shape)), {x},
                [from = x.shape()](const X& dy) { return detail::sum_to(dy.view(), from); });
}

namespace detail {

[[gnu::noinline]] inline AnyTensor concat(std::span<const AnyTensor> parts, Index axis) {
  require(!parts.empty(), "concat: got no tensors");
  const AnyTensor& first = parts.front();
  std::vector<Index> bounds{0};
  for (const AnyTensor& part : parts) {
    require(part.dtype() == first.dtype() && part.shape().with(axis, 0) == first.shape().with(axis, 0),
            "concat: cannot join ", first.dtype(), " ", first.shape(), " and ", part.dtype(), " ", part.shape(),
            " along axis ", axis);
    bounds.push_back(bounds.back() + part.dim(axis));
  }
  const View y = output_like(first.view(), first.shape().with(axis, bounds.back()));
  for (std::size_t i = 0; i < parts.size(); ++i)
    launch(op::Copy{parts[i].view(), y.sliced(axis, bounds[i], bounds[i + 1])});
  return record(AnyTensor(y), parts, [axis, bounds](const AnyTensor& dy, Gradients& inputs) {
    for (std::size_t i = 0; i + 1 < bounds.size(); ++i) inputs.add(i, dy.view().sliced(axis, bounds[i], bounds[i + 1]));
  });
}

[[gnu::noinline]] inline AnyTensor copy_as(const AnyTensor& x, DType type) {
  AnyTensor y(copied(x.view(), type));
  if (!is_floating(type)) return y;
  return record(y, {x}, [from = x.dtype()](const AnyTensor& dy) { return copied(dy.view(), from); });
}

}  // namespace detail

/// Joins tensors that differ in size along `axis` alone.
template <TensorLike X>
X concat(const std::vector<X>& parts, Index axis) {
  return X(detail::concat(std::vector<AnyTensor>(parts.begin(), parts.end()), axis));
}
template <TensorLike X>
X concat(std::initializer_list<X> parts, Index axis) {
  return X(detail::concat(std::vector<AnyTensor>(parts.begin(), parts.end()), axis));
}
inline AnyTensor concat(std::initializer_list<AnyTensor> parts, Index axis) { return detail::concat(parts, axis); }

/// A contiguous copy.
template <TensorLike X>
X clone(const X& x) {
  return X(detail::copy_as(x, x.dtype()));
}

/// `x` itself if it has that type. Numbers become integers by truncation, saturating.
inline AnyTensor cast(const AnyTensor& x, DType type) { return x.dtype() == type ? x : detail::copy_as(x, type); }
template <Element To>
Tensor<To> cast(const AnyTensor& x) {
  return Tensor<To>(cast(x, dtype_of<To>));
}

/// `x` itself if it is there already.
template <TensorLike X>
X to_device(const X& x, const Device& device) {
  if (x.device() == device) return x;
  return record(X(AnyTensor::moved(x.view(), device)), {x},
                [from = x.device()](const X& dy) { return AnyTensor::moved(dy.view(), from); });
}

}  // namespace graphdepth
