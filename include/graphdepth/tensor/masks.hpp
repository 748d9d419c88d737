#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "graphdepth/tensor/elementwise.hpp"
#include "graphdepth/tensor/gather.hpp"
#include "graphdepth/tensor/reductions.hpp"

/// Equality and logic, which give bool. A mask may have any type, and is true where it is not zero.
namespace graphdepth {
namespace detail {

inline Tensor<bool> equality(Comparison comparison, const AnyTensor& a, const AnyTensor& b) {
  return Tensor<bool>(compared(comparison, a.view(), b.view()));
}
inline Tensor<bool> equality(Comparison comparison, const AnyTensor& x, double value) {
  const AnyTensor wide = widened_for(x, value);
  return equality(comparison, wide, scalar_like(wide, value));
}

/// An operand of a logical operator, which for integers would be taken for a bitwise one.
inline View logical(const AnyTensor& x) {
  require(x.dtype() == DType::boolean || is_floating(x.dtype()), "&, | and ^ are logical, and take no ", x.dtype(),
          " values; compare them or cast them to bool");
  return as_type(x.view(), DType::boolean);
}

/// The row-major positions where `mask` is true. The host reads the mask, since the result's size depends on it.
inline Tensor<std::int64_t> true_positions(const AnyTensor& mask) {
  std::vector<std::uint8_t> flags(mask.size());
  download(flags.data(), as_type(mask.view(), DType::boolean));
  Index count = 0;
  for (const std::uint8_t flag : flags) count += flag;
  const auto positions = std::make_unique_for_overwrite<std::int64_t[]>(count + 1);
  // Every position is written and only the true ones are kept, which leaves no branch to mispredict.
  for (Index i = 0, found = 0; i < std::ssize(flags); found += flags[i++]) positions[found] = i;
  return Tensor<std::int64_t>(uploaded(mask.device(), DType::int64, {count}, positions.get()));
}

}  // namespace detail

// clang-format off
inline Tensor<bool> operator==(const AnyTensor& a, const AnyTensor& b) { return detail::equality(Comparison::equal, a, b); }
inline Tensor<bool> operator!=(const AnyTensor& a, const AnyTensor& b) { return detail::equality(Comparison::not_equal, a, b); }
inline Tensor<bool> operator==(const AnyTensor& x, double value) { return detail::equality(Comparison::equal, x, value); }
inline Tensor<bool> operator!=(const AnyTensor& x, double value) { return detail::equality(Comparison::not_equal, x, value); }
// clang-format on

inline Tensor<bool> operator!(const AnyTensor& mask) { return mask == 0; }
inline Tensor<bool> operator&(const AnyTensor& a, const AnyTensor& b) {
  return Tensor<bool>(detail::integer_map("&", IntegerOp::minimum, detail::logical(a), detail::logical(b)));
}
inline Tensor<bool> operator|(const AnyTensor& a, const AnyTensor& b) {
  return Tensor<bool>(detail::integer_map("|", IntegerOp::maximum, detail::logical(a), detail::logical(b)));
}
inline Tensor<bool> operator^(const AnyTensor& a, const AnyTensor& b) {
  return Tensor<bool>(detail::compared(Comparison::not_equal, detail::logical(a), detail::logical(b)));
}

template <TensorLike X>
Tensor<bool> any(const X& mask, const Dims& axes = {}, bool keepdims = false) {
  return sum(cast<bool>(mask), axes, keepdims) != 0;
}
template <TensorLike X>
Tensor<bool> all(const X& mask, const Dims& axes = {}, bool keepdims = false) {
  return sum(!mask, axes, keepdims) == 0;
}

/// `value` where `mask` is true, else `x`.
template <TensorLike X>
X masked_fill(const X& x, const AnyTensor& mask, double value) {
  const AnyTensor filler(detail::whole_like("masked_fill", x.view(), value));
  require(detail::broadcast_shapes(x.shape(), mask.shape()) == x.shape(), "masked_fill: a mask of shape ", mask.shape(),
          " does not broadcast to ", x.shape());
  return X(where(mask, filler, x));
}

/// The values where `mask` is true, as a list. It waits for the device.
template <TensorLike X>
X masked_select(const X& x, const AnyTensor& mask) {
  const Shape shape = detail::broadcast_shapes(x.shape(), mask.shape());
  return index_select(reshape(broadcast_to(x, shape), {shape.elements()}), 0,
                      detail::true_positions(broadcast_to(mask, shape)));
}

/// [count, rank]: the positions where `mask` is true. It waits for the device.
inline Tensor<std::int64_t> nonzero(const AnyTensor& mask) {
  const std::vector<std::int64_t> offsets = detail::true_positions(mask).to_vector();
  const int rank = mask.rank();
  const Index* const sizes = mask.shape().begin();
  std::array<Index, Shape::max_rank> position{};
  Index reached = 0;
  auto next = offsets.begin();
  // Moving on from the position before needs a division only at the end of a row.
  const auto coordinate = [&, axis = rank](Index /*i*/) mutable {
    if (axis == rank) {
      position[rank - 1] += *next - reached;
      reached = *next++;
      for (axis = rank - 1; axis > 0 && position[axis] >= sizes[axis]; --axis) {
        position[axis - 1] += position[axis] / sizes[axis];
        position[axis] %= sizes[axis];
      }
      axis = 0;
    }
    return position[axis++];
  };
  return Tensor<std::int64_t>::generate({std::ssize(offsets), rank}, coordinate, mask.device());
}

}  // namespace graphdepth
