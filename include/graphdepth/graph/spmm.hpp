#pragma once

#include <cstdint>

#include "graphdepth/graph/sparse_matrix.hpp"
#include "graphdepth/tensor/layout.hpp"

/// Products of a sparse matrix and x [columns, heads, width], which give [rows, heads, width].
namespace graphdepth {

enum class Aggregation : std::uint8_t { sum, mean, max };

namespace detail {

/// Makes the result of `call`, and launches it.
[[gnu::noinline]] inline View aggregated(const SparseMatrix& matrix, op::Aggregate call) {
  call.matrix = matrix.csr();
  call.y = output_like(call.x, {matrix.rows(), call.x.dim(1), call.x.dim(2) * (call.append_self ? 2 : 1)});
  launch(call);
  return call.y;
}

/// `weights` is undefined, or for a sum [entries, heads] in the accumulator type.
[[gnu::noinline]] inline AnyTensor spmm_sum(const SparseMatrix& matrix, const AnyTensor& x, const AnyTensor& weights,
                                            bool mean = false) {
  const View input = contiguous(x.view());
  const View factors = contiguous(weights.view());
  return record(AnyTensor(aggregated(matrix, {Reduction::sum, {}, input, factors, {}, mean})), {x, weights},
                [matrix, factors, mean, kept = needs_gradient(weights) ? input : View()](const AnyTensor& gradient,
                                                                                         Gradients& inputs) {
                  const View dy = contiguous(gradient.view());
                  if (inputs.wants(0)) {
                    const View degrees = mean ? matrix.csr().offsets : View();
                    inputs.add(0,
                               aggregated(matrix.transposed(), {Reduction::sum, {}, dy, factors, {}, false, degrees}));
                  }
                  if (!inputs.wants(1)) return;
                  const View dweights = output_like(factors);
                  launch(op::Sddmm{matrix.csr(), dy, kept, dweights});
                  inputs.add(1, dweights);
                });
}

inline View sum_ties(const SparseMatrix& matrix, const View& own, const View& other, const View& x) {
  const auto flat = [](const View& view) {
    return view ? view.reshaped({view.dim(0), view.shape().elements(1)}) : view;
  };
  View y = output_like(own);
  launch(op::AggregateTies{matrix.csr(), flat(own), flat(other), flat(x), flat(y)});
  return y;
}

/// Ties for a maximum share its gradient equally.
[[gnu::noinline]] inline AnyTensor spmm(const SparseMatrix& matrix, const AnyTensor& x,
                                        Aggregation how = Aggregation::sum) {
  if (how != Aggregation::max) return spmm_sum(matrix, x, {}, how == Aggregation::mean);
  const View input = contiguous(x.view());
  const View y = aggregated(matrix, {Reduction::max, {}, input, {}, {}});
  return record(AnyTensor(y), {x}, [=](const AnyTensor& dy) {
    return sum_ties(matrix.transposed(), input, y,
                    map(ElementwiseOp::divide, dy.view(), sum_ties(matrix, y, input, {})));
  });
}

/// The same for x [columns, ...] of any rank.
[[gnu::noinline]] inline AnyTensor spmm_rows(const SparseMatrix& matrix, const AnyTensor& x,
                                             Aggregation how = Aggregation::sum) {
  return reshape(spmm(matrix, reshape(x, {x.dim(0), 1, x.shape().elements(1)}), how), x.shape().with(0, matrix.rows()));
}

/// [entries, ...]: each entry's row of x [rows, ...], or its column's of x [columns, ...].
inline AnyTensor gather_rows(const SparseMatrix& matrix, const AnyTensor& x) {
  return spmm_rows(matrix.row_incidence().transposed(), x);
}
inline AnyTensor gather_columns(const SparseMatrix& matrix, const AnyTensor& x) {
  return gather_rows(matrix.transposed(), x);
}

/// [rows, ...]: combines the `values` [entries, ...] of each row.
inline AnyTensor segment_reduce(const SparseMatrix& matrix, const AnyTensor& values,
                                Aggregation how = Aggregation::sum) {
  return spmm_rows(matrix.row_incidence(), values, how);
}

/// A softmax of `logits` [entries, ...] over the entries of each row.
[[gnu::noinline]] inline AnyTensor segment_softmax(const SparseMatrix& matrix, const AnyTensor& logits) {
  const auto over_row = [matrix](const View& values, Aggregation how) {
    return gather_rows(matrix, segment_reduce(matrix, AnyTensor(values), how)).view();
  };
  const View powers =
      map(ElementwiseOp::exp, map(ElementwiseOp::subtract, logits.view(), over_row(logits.view(), Aggregation::max)));
  const View y = map(ElementwiseOp::divide, powers, over_row(powers, Aggregation::sum));
  return record(AnyTensor(y), {logits}, [=](const AnyTensor& dy) {
    const View sums = over_row(map(ElementwiseOp::multiply, dy.view(), y), Aggregation::sum);
    return map(ElementwiseOp::softmax_gradient, dy.view(), y, {}, sums);
  });
}

}  // namespace detail
}  // namespace graphdepth
