#pragma once

#include <algorithm>
#include <vector>

#include "graphdepth/tensor/layout.hpp"
#include "graphdepth/tensor/reductions.hpp"

/// Operations that add, remove, cut up or reverse axes.
namespace graphdepth {
namespace detail {

inline Shape without_axis(const Shape& values, Index axis) {
  Shape rest;
  for (int i = 0; i < values.rank(); ++i) {
    if (i != values.axis(axis)) rest.push_back(values[i]);
  }
  return rest;
}

/// `axis` is the new entry's, so -1 appends.
inline Shape with_new_axis(Shape values, Index axis, Index value) {
  values.push_back(value);
  for (int i = values.rank() - 1, place = values.axis(axis); i > place; --i) std::swap(values[i], values[i - 1]);
  return values;
}

inline View selected(const View& x, Index axis, Index position) {
  const Index count = x.dim(axis);
  if (position < -count || position >= count) op::refuse_index(position, count);
  return x.restrided(without_axis(x.shape(), axis), without_axis(x.strides(), axis),
                     (position < 0 ? position + count : position) * x.strides()[axis]);
}

inline View unsqueezed(const View& x, Index axis) {
  return x.restrided(with_new_axis(x.shape(), axis, 1), with_new_axis(x.strides(), axis, 1));
}

/// A view with negative strides, which only copies and element-wise calls take.
inline View reversed(const View& x, const Shape& axes) {
  Shape strides = x.strides();
  Index skip = 0;
  unsigned seen = 0;
  for (const Index axis : axes) {
    const unsigned bit = 1U << x.shape().axis(axis);
    require((std::exchange(seen, seen | bit) & bit) == 0, "flip: ", axes, " names an axis twice");
    skip += std::max<Index>(x.dim(axis) - 1, 0) * strides[axis];
    strides[axis] = -strides[axis];
  }
  return x.restrided(x.shape(), strides, skip);
}

inline View flipped(const View& x, const Shape& axes) { return copied(reversed(x, axes), x.dtype()); }

}  // namespace detail

/// A view of one position of `axis`, without that axis. A negative position counts from the end.
template <TensorLike X>
X select(const X& x, Index axis, Index position) {
  return X(detail::subview(x, [=](const View& whole) { return detail::selected(whole, axis, position); }));
}

/// A view with a new axis of size one, which is `axis` of the result.
template <TensorLike X>
X unsqueeze(const X& x, Index axis) {
  return record(X(detail::unsqueezed(x.view(), axis)), {x},
                [axis](const X& dy) { return detail::selected(dy.view(), axis, 0); });
}

/// A view without `axis`, if its size is one.
template <TensorLike X>
X squeeze(const X& x, Index axis) {
  if (x.dim(axis) != 1) return x;
  return record(X(detail::selected(x.view(), axis, 0)), {x},
                [axis](const X& dy) { return detail::unsqueezed(dy.view(), axis); });
}
/// A view without any axis of size one.
template <TensorLike X>
X squeeze(X x) {
  for (int axis = x.rank() - 1; axis >= 0; --axis) x = squeeze(x, axis);
  return x;
}

/// Makes one axis of those from `first` to `last`.
template <TensorLike X>
X flatten(const X& x, Index first = 0, Index last = -1) {
  if (x.rank() == 0) return reshape(x, {1});
  const int begin = x.shape().axis(first);
  const int end = x.shape().axis(last) + 1;
  require(begin < end, "flatten: axis ", first, " comes after axis ", last, " of ", x.shape());
  Shape shape = x.shape().with(begin, x.shape().elements(begin, end));
  for (int axis = begin + 1; axis < end; ++axis) shape = detail::without_axis(shape, begin + 1);
  return reshape(x, shape);
}

/// Views of consecutive runs of `axis`, whose `sizes` add up to its own.
template <TensorLike X>
std::vector<X> split(const X& x, const std::vector<Index>& sizes, Index axis = 0) {
  std::vector<X> parts;
  Index begin = 0;
  for (const Index size : sizes) {
    require(size >= 0 && size <= x.dim(axis) - begin, "split: the sizes do not fit axis ", axis, " of ", x.shape());
    parts.push_back(slice(x, axis, begin, begin + size));
    begin += size;
  }
  require(begin == x.dim(axis), "split: the sizes add up to ", begin, ", which is not axis ", axis, " of ", x.shape());
  return parts;
}
/// Runs of `size`, of which the last may be shorter.
template <TensorLike X>
std::vector<X> split(const X& x, std::integral auto size, Index axis = 0) {
  require(size > 0, "split: wants a positive size but got ", size);
  std::vector<Index> sizes(x.dim(axis) / Index(size), size);
  if (sizes.empty() || x.dim(axis) % Index(size) != 0) sizes.push_back(x.dim(axis) % Index(size));
  return split(x, sizes, axis);
}

/// At most `count` runs of equal size, of which the last may be shorter.
template <TensorLike X>
std::vector<X> chunk(const X& x, Index count, Index axis = 0) {
  require(count > 0, "chunk: wants a positive count but got ", count);
  return split(x, std::max<Index>(ceil_div(x.dim(axis), count), 1), axis);
}

/// `select` at each position of `axis`.
template <TensorLike X>
std::vector<X> unbind(const X& x, Index axis = 0) {
  std::vector<X> parts;
  parts.reserve(x.dim(axis));
  for (Index i = 0; i < x.dim(axis); ++i) parts.push_back(select(x, axis, i));
  return parts;
}

/// Joins tensors of one shape along a new axis.
template <TensorLike X>
X stack(std::vector<X> parts, Index axis = 0) {
  for (X& part : parts) part = unsqueeze(part, axis);
  return concat(parts, axis);
}
template <TensorLike X>
X stack(std::initializer_list<X> parts, Index axis = 0) {
  return stack(std::vector<X>(parts), axis);
}

/// A copy with `axes` reversed.
template <TensorLike X>
X flip(const X& x, const Dims& axes) {
  return record(X(detail::flipped(x.view(), axes)), {x},
                [axes](const X& dy) { return detail::flipped(dy.view(), axes); });
}

}  // namespace graphdepth
