#pragma once

#include "graphdepth/tensor/autograd.hpp"
#include "graphdepth/tensor/compute.hpp"

namespace graphdepth {
namespace detail {

inline View transposed(const View& x) {
  const auto swapped = [](const Shape& values) { return values.with(-1, values[-2]).with(-2, values[-1]); };
  return x.restrided(swapped(x.shape()), swapped(x.strides()));
}

/// `x` as the [batch, rows, columns] that op::Matmul takes, copied only if its layout is none of those allowed.
inline View matrices(const View& x, const Shape& result) {
  const Index rows = x.dim(-2);
  const Index columns = x.dim(-1);
  const bool single = x.size() == rows * columns;
  View all = single ? x : x.broadcast(result.with(-2, rows).with(-1, columns));
  const bool by_columns = !all.is_contiguous() && transposed(all).is_contiguous();
  if (!by_columns) all = contiguous(all);
  return all.restrided({result.elements(0, result.rank() - 2), rows, columns},
                       {single ? 0 : rows * columns, by_columns ? 1 : columns, by_columns ? rows : 1});
}

inline View multiply_matrices(const View& a, const View& b) {
  const auto batch_of = [](const View& x) { return x.shape().with(-2, 1).with(-1, 1); };
  const Shape shape = broadcast_shapes(batch_of(a), batch_of(b)).with(-2, a.dim(-2)).with(-1, b.dim(-1));
  if (a.size() == 0 || b.size() == 0) return zeros_like(a, shape);
  if (b.rank() == 2 && a.rank() > 2) {  // one tall product is faster than a batch of short ones
    return multiply_matrices(contiguous(a).reshaped({a.rows(), a.dim(-1)}), b).reshaped(shape);
  }
  View y = output_like(a, shape);
  const View left = matrices(a, shape);
  launch(op::Matmul{left, matrices(b, shape), y.reshaped(left.shape().with(-1, b.dim(-1)))});
  return y;
}

}  // namespace detail

/// [..., m, k] times [..., k, n]. The leading axes broadcast.
template <TensorLike X>
X matmul(const X& a, const AnyTensor& b) {
  using namespace detail;
  check_types("matmul", a, b);
  require(a.rank() >= 2 && b.rank() >= 2 && a.dim(-1) == b.dim(-2),
          "matmul: wants [..., m, k] and [..., k, n] but got ", a.shape(), " and ", b.shape());
  return record(X(multiply_matrices(a.view(), b.view())), {a, b},
                [left = a.view(), right = b.view()](const X& dy, Gradients& inputs) {
                  if (inputs.wants(0))
                    inputs.add(0, sum_to(multiply_matrices(dy.view(), transposed(right)), left.shape()));
                  if (!inputs.wants(1)) return;
                  const auto tall = [&](const View& x) {
                    return right.rank() == 2 ? contiguous(x).reshaped({x.rows(), x.dim(-1)}) : x;
                  };
                  const View across = left.rank() == 2 ? left : tall(left);
                  inputs.add(1, sum_to(multiply_matrices(transposed(across), tall(dy.view())), right.shape()));
                });
}

}  // namespace graphdepth
