#pragma once

#include "graphdepth/tensor/layout.hpp"

/// Reading and adding at indices, which are int64 or int32. Each must be from 0 to below the size of its axis.
namespace graphdepth {
namespace detail {

inline View indices_of(const char* name, const AnyTensor& index) {
  require(index.dtype() == DType::int64 || index.dtype() == DType::int32, name,
          ": wants int64 or int32 indices but got ", index.dtype());
  return contiguous(as_type(index.view(), DType::int64));
}

/// `index` is as op::Gather takes it.
[[gnu::noinline]] inline View gathered(const View& x, Index axis, const View& index) {
  View y = output_like(x, x.shape().with(axis, index.dim(index.rank() == 1 ? 0 : 1)));
  launch(op::Gather{contiguous(x).reshaped(around_axis(x.shape(), axis)), index,
                    y.reshaped(around_axis(y.shape(), axis))});
  return y;
}

/// `x` is absent for zeros of `shape`.
[[gnu::noinline]] inline View scattered(const View& x, const Shape& shape, Index axis, const View& index,
                                        const View& source) {
  if (source.size() == 0) return x ? copied(x, x.dtype()) : zeros_like(source, shape);
  require(shape[axis] > 0, "every index is out of range for an axis of size 0");
  const DType type = is_floating(source.dtype()) ? source.dtype() : DType::int64;
  const auto operand = [&](const View& view) {
    return view ? contiguous(as_type(view, type)).reshaped(around_axis(view.shape(), axis)) : view;
  };
  const View y = output(source.device(), type, shape);
  launch(op::ScatterAdd{operand(source), index, operand(x), operand(y)});
  return as_type(y, source.dtype());
}

[[gnu::noinline]] inline AnyTensor gather(const AnyTensor& x, Index axis, const View& index) {
  return record(AnyTensor(gathered(x.view(), axis, index)), {x},
                [=, shape = x.shape()](const AnyTensor& dy) { return scattered({}, shape, axis, index, dy.view()); });
}

[[gnu::noinline]] inline AnyTensor scatter_add(const char* name, const AnyTensor& x, Index axis, const View& index,
                                               const AnyTensor& source) {
  require(x.dtype() == source.dtype(), name, ": got both ", x.dtype(), " and ", source.dtype(), "; cast one of them");
  const AnyTensor y(scattered(x.view(), x.shape(), axis, index, source.view()));
  return record(y, {x, source}, [=](const AnyTensor& dy, Gradients& inputs) {
    inputs.add(0, dy);
    if (inputs.wants(1)) inputs.add(1, gathered(dy.view(), axis, index));
  });
}

/// The leading part of `x` that has the sizes of `shape`.
inline AnyTensor cropped(const char* name, AnyTensor x, const Shape& shape) {
  require(x.rank() == shape.rank(), name, ": the indices must have as many axes as ", x.shape());
  for (int axis = 0; axis < shape.rank(); ++axis) {
    require(shape[axis] <= x.dim(axis), name, ": the indices are larger than ", x.shape(), " along axis ", axis);
    if (shape[axis] < x.dim(axis)) x = slice(x, axis, 0, shape[axis]);
  }
  return x;
}

}  // namespace detail

/// The positions `index` [picks] of `axis`.
template <TensorLike X>
X index_select(const X& x, Index axis, const AnyTensor& index) {
  require(index.rank() <= 1, "index_select: wants a list of indices but got shape ", index.shape());
  return X(detail::gather(x, axis, detail::indices_of("index_select", index).reshaped({index.size()})));
}

/// A copy of `x` with position i of `source` added to position `index[i]`, along `axis`.
template <TensorLike X>
X index_add(const X& x, Index axis, const AnyTensor& index, const AnyTensor& source) {
  require(index.rank() <= 1 && source.shape() == x.shape().with(axis, index.size()), "index_add: indices of shape ",
          index.shape(), " cannot add ", source.shape(), " to ", x.shape(), " along axis ", axis);
  return X(detail::scatter_add("index_add", x, axis, detail::indices_of("index_add", index).reshaped({index.size()}),
                               source));
}

/// For axis 1 of three, y[i, j, k] = x[i, index[i, j, k], k]. The result has the shape of `index`.
template <TensorLike X>
X gather(const X& x, Index axis, const AnyTensor& index) {
  using namespace detail;
  const View picks = indices_of("gather", index).reshaped(around_axis(index.shape(), axis));
  return X(detail::gather(cropped("gather", x, index.shape().with(axis, x.dim(axis))), axis, picks));
}

/// A copy of `x` in which, for axis 1 of three, y[i, index[i, j, k], k] += source[i, j, k]. Off that axis, `index` has
/// the sizes of `x`.
template <TensorLike X>
X scatter_add(const X& x, Index axis, const AnyTensor& index, const AnyTensor& source) {
  using namespace detail;
  require(index.shape().with(axis, 0) == x.shape().with(axis, 0), "scatter_add: indices of shape ", index.shape(),
          " do not match ", x.shape(), " off axis ", axis, "; index_add adds whole rows");
  const View picks = indices_of("scatter_add", index).reshaped(around_axis(index.shape(), axis));
  return X(detail::scatter_add("scatter_add", x, axis, picks, cropped("scatter_add", source, index.shape())));
}

/// int64 [..., classes]: 1 at each index, and 0 elsewhere.
inline Tensor<std::int64_t> one_hot(const AnyTensor& index, Index classes) {
  using namespace detail;
  Shape shape = index.shape();
  shape.push_back(classes);
  const View ones = filled(index.device(), DType::int64, shape.with(-1, 1), 1);
  return Tensor<std::int64_t>(
      scattered({}, shape, -1, indices_of("one_hot", index).reshaped({index.size(), 1, 1}), ones));
}

}  // namespace graphdepth
