#pragma once

#include <cstdint>

#include "graphdepth/tensor/axes.hpp"
#include "graphdepth/tensor/gather.hpp"

/// Orders along an axis. They are stable, so the first of equal values comes first, and NaN is the largest value.
namespace graphdepth {

template <TensorLike X>
struct Sorted {
  X values;
  Tensor<std::int64_t> indices;
};

namespace detail {

inline View sortable(const View& x) { return as_type(x, is_floating(x.dtype()) ? acc_type(x.dtype()) : DType::int64); }

/// The positions of the first `k` values along `axis`.
[[gnu::noinline]] inline Tensor<std::int64_t> first_positions(const char* name, const View& x, Index axis, Index k,
                                                              bool descending) {
  require(k >= 0 && k <= x.dim(axis), name, ": cannot take ", k, " values along axis ", axis, " of ", x.shape());
  const View rows = contiguous(sortable(transpose(AnyTensor(x), axis, -1).view()));
  const View positions = output(x.device(), DType::int64, rows.shape().with(-1, k));
  launch(op::Argsort{rows.reshaped({rows.rows(), rows.dim(-1)}), positions.reshaped({rows.rows(), k}), descending});
  return Tensor<std::int64_t>(contiguous(transpose(AnyTensor(positions), axis, -1).view()));
}

inline Tensor<std::int64_t> extreme_position(bool largest, const AnyTensor& x, Index axis, bool keepdims) {
  const bool negates = !largest && is_floating(x.dtype());  // so that NaN wins a minimum too
  const View values = negates ? scaled(sortable(x.view()), -1) : x.view();
  const auto position = first_positions(largest ? "argmax" : "argmin", values, axis, 1, largest || negates);
  return keepdims ? position : squeeze(position, axis);
}

}  // namespace detail

template <TensorLike X>
Tensor<std::int64_t> argsort(const X& x, Index axis = -1, bool descending = false) {
  return detail::first_positions("argsort", x.view(), axis, x.dim(axis), descending);
}

/// The `k` largest or smallest values, in order.
template <TensorLike X>
Sorted<X> topk(const X& x, Index k, Index axis = -1, bool largest = true) {
  const Tensor<std::int64_t> indices = detail::first_positions("topk", x.view(), axis, k, largest);
  return {gather(x, axis, indices), indices};
}

template <TensorLike X>
Sorted<X> sort(const X& x, Index axis = -1, bool descending = false) {
  return topk(x, x.dim(axis), axis, descending);
}

/// The position of the first NaN, or else of the first largest value.
template <TensorLike X>
Tensor<std::int64_t> argmax(const X& x, Index axis, bool keepdims = false) {
  return detail::extreme_position(true, x, axis, keepdims);
}
template <TensorLike X>
Tensor<std::int64_t> argmin(const X& x, Index axis, bool keepdims = false) {
  return detail::extreme_position(false, x, axis, keepdims);
}

/// Over all values, in row-major order.
template <TensorLike X>
Tensor<std::int64_t> argmax(const X& x) {
  return argmax(flatten(x.detach()), 0);
}
template <TensorLike X>
Tensor<std::int64_t> argmin(const X& x) {
  return argmin(flatten(x.detach()), 0);
}

}  // namespace graphdepth
