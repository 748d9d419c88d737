#pragma once

#include "graphdepth/tensor/axes.hpp"

namespace graphdepth {
namespace detail {

inline View running_sums(const View& x, Index axis) {
  const Shape shape = around_axis(x.shape(), axis);
  const View values = contiguous(is_floating(x.dtype()) ? x : as_type(x, DType::int64));
  View y = output_like(values);
  launch(op::Cumsum{values.reshaped(shape), y.reshaped(shape)});
  return y;
}

}  // namespace detail

/// Running sums along `axis`. Bool and integer tensors give int64.
template <TensorLike X>
FloatingOr<X, std::int64_t> cumsum(const X& x, Index axis) {
  using namespace detail;
  const auto gradient = [axis](const AnyTensor& dy) {
    return flipped(running_sums(flipped(dy.view(), {axis}), axis), {axis});
  };
  return FloatingOr<X, std::int64_t>(record(AnyTensor(running_sums(x.view(), axis)), {x}, gradient));
}

}  // namespace graphdepth
