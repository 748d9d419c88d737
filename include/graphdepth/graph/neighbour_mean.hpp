#pragma once

#include "graphdepth/graph/graph.hpp"
#include "graphdepth/graph/spmm.hpp"

/// Aggregation of x [..., sources, channels], whose leading axes are a batch over one graph.
namespace graphdepth {
namespace detail {

/// How many times the axes before the channels hold the graph's sources.
[[gnu::noinline]] inline Index batch_size_of(const char* name, const AnyTensor& x, const Graph& graph) {
  check_types(name, x);
  for (int first = x.rank() - 2; first >= 0 && x.dim(-1) > 0; --first) {
    if (x.shape().elements(first, x.rank() - 1) == graph.source_nodes()) return x.shape().elements(0, first);
    if (graph.is_bipartite()) break;
  }
  fail(name, ": a graph of ", graph.source_nodes(), " nodes wants features [..., nodes, channels] but got ", x.shape());
}

/// Applies `product`, a sparse one, with the batch as its heads.
[[gnu::noinline]] inline AnyTensor over_batch(const char* name, const AnyTensor& x, const Graph& graph,
                                              FunctionRef<AnyTensor(const AnyTensor&)> product) {
  const AnyTensor batch = reshape(x, {batch_size_of(name, x, graph), graph.source_nodes(), x.dim(-1)});
  return reshape(permute(product(permute(batch, {1, 0, 2})), {1, 0, 2}),
                 graph.is_bipartite() ? x.shape().with(-2, graph.nodes()) : x.shape());
}

/// With `append_self` each pixel's own channels follow the mean.
[[gnu::noinline]] inline AnyTensor grid_mean(const AnyTensor& x, const Graph& graph, bool append_self) {
  batch_size_of("neighbour_mean", x, graph);
  const op::PixelGrid grid = *graph.pixel_grid();
  const View y = output_like(x.view(), x.shape().with(-1, x.dim(-1) * (append_self ? 2 : 1)));
  launch(op::GridMean{grid, contiguous(x.view()), y, append_self});
  return record(AnyTensor(y), {x}, [=, shape = x.shape()](const AnyTensor& dy) {
    View dx = output_like(dy.view(), shape);
    launch(op::GridMeanGradient{grid, contiguous(dy.view()), dx, append_self});
    return dx;
  });
}

/// Each node's mean and then its own channels, for a graph that is not bipartite and covers all of `x`.
[[gnu::noinline]] inline AnyTensor mean_and_self(const AnyTensor& x, const Graph& graph) {
  const SparseMatrix& matrix = graph.adjacency();
  const Index width = x.dim(-1);
  const View rows = contiguous(x.view()).reshaped({graph.nodes(), 1, width});
  const View y = aggregated(
      matrix, {.reduction = Reduction::sum, .matrix = {}, .x = rows, .y = {}, .mean = true, .append_self = true});
  return record(AnyTensor(y.reshaped(x.shape().with(-1, 2 * width))), {x}, [matrix, width](const AnyTensor& dy) {
    const View own = dy.view().sliced(-1, width, 2 * width);
    const View means = contiguous(dy.view().sliced(-1, 0, width)).reshaped({matrix.rows(), 1, width});
    const View sent = aggregated(matrix.transposed(), {Reduction::sum, {}, means, {}, {}, false, matrix.csr().offsets});
    return map(ElementwiseOp::add, sent.reshaped(own.shape()), own);
  });
}

[[gnu::noinline]] inline AnyTensor neighbour_mean(const AnyTensor& x, const Graph& graph) {
  if (graph.pixel_grid() != nullptr) return grid_mean(x, graph, false);
  return over_batch("neighbour_mean", x, graph,
                    [&](const AnyTensor& rows) { return spmm_sum(graph.adjacency(), rows, {}, true); });
}

}  // namespace detail

/// `aggregate(x, graph, Aggregation::mean)` for a graph on the device of `x`.
template <TensorLike X>
X neighbour_mean(const X& x, const Graph& graph) {
  return X(detail::neighbour_mean(x, graph));
}

}  // namespace graphdepth
