#pragma once

#include <algorithm>
#include <cmath>

#include "graphdepth/backend/cuda/gemm.hpp"
#include "graphdepth/backend/cuda/kernels.hpp"

namespace graphdepth::cuda {

/// Attention as cuBLASLt's products over tiles of queries, whose weights are float32.
class TiledAttention {
 public:
  TiledAttention(Queue& queue, Gemm& gemm, const View& query, const View& key, const View& value, Index heads)
      : queue_(queue),
        gemm_(gemm),
        heads_(heads),
        query_(by_head(query)),
        key_(by_head(key)),
        value_(by_head(value)),
        scale_(1 / std::sqrt(double(query_.dim(2)))),
        tile_(std::clamp<Index>(max_weights / key_.rows(), 1, max_queries)) {}

  void forward(const View& y) {
    const View results = like(query_, y.dtype());
    for (Index first = 0; first < query_.dim(1); first += tile_)
      gemm_.multiply(narrowed(weights_from(first)), value_, tile_of(results, first));
    by_token(results, y);
  }

  void backward(const op::AttentionGradient& call) {
    const View dy = by_head(call.dy);
    const View dquery = like(query_, dy.dtype());
    const View dkey = like(key_, DType::float32);
    const View dvalue = like(key_, DType::float32);
    for (Index first = 0; first < query_.dim(1); first += tile_) {
      const View weights = weights_from(first);
      gemm_.multiply(transposed(narrowed(weights)), tile_of(dy, first), dvalue, {first > 0 ? dvalue : View()});
      const View dscores = narrowed(softmax_backward(weights, dot_products(tile_of(dy, first), value_)));
      gemm_.multiply(transposed(dscores), tile_of(query_, first), dkey, {first > 0 ? dkey : View()});
      gemm_.multiply(dscores, key_, tile_of(dquery, first));
    }
    by_token(dquery, call.dquery);
    by_token(dkey, call.dkey);
    by_token(dvalue, call.dvalue);
  }

 private:
  static constexpr Index max_weights = Index{1} << 23, max_queries = 1024;

  static View like(const View& x, DType type) { return View::allocate(x.device(), type, x.shape()); }

  View split(const View& x) const {
    const Index size = x.dim(2) / heads_;
    return x.restrided({x.dim(0), heads_, x.dim(1), size}, {x.strides()[0], size, x.strides()[1], 1});
  }

  /// [batch * heads, tokens, size]
  View by_head(const View& x) const {
    const View apart = like(split(x), x.dtype());
    run(queue_, op::Copy{split(x), apart});
    return apart.reshaped({x.dim(0) * heads_, x.dim(1), x.dim(2) / heads_});
  }
  void by_token(const View& apart, const View& x) const {
    run(queue_, op::Copy{apart.reshaped(split(x).shape()), split(x)});
  }

  View tile_of(const View& x, Index first) const { return x.sliced(1, first, std::min(first + tile_, x.dim(1))); }

  View narrowed(const View& floats) const {
    if (query_.dtype() == DType::float32) return floats;
    View narrow = like(floats, query_.dtype());
    run(queue_, op::Copy{floats, narrow});
    return narrow;
  }

  View dot_products(const View& tokens, const View& rows) {
    View table = View::allocate(rows.device(), DType::float32, tokens.shape().with(2, rows.dim(1)));
    gemm_.multiply(tokens, transposed(rows), table);
    return table;
  }

  void scale(const View& table) const {
    run(queue_, op::Elementwise{.function = ElementwiseOp::affine, .a = table, .y = table, .p = scale_});
  }

  View weights_from(Index first) {
    const View scores = dot_products(tile_of(query_, first), key_);
    scale(scores);
    View weights = like(scores, DType::float32);
    run(queue_, op::Softmax{scores, weights});
    return weights;
  }

  View softmax_backward(const View& weights, View gradient) const {
    const View weighted = like(weights, DType::float32);
    const View expected = View::allocate(weights.device(), DType::float32, weights.shape().with(2, 1));
    run(queue_, op::Elementwise{.function = ElementwiseOp::multiply, .a = gradient, .b = weights, .y = weighted});
    run(queue_, op::Reduce{Reduction::sum, weighted.reshaped({weights.rows(), weights.dim(2), 1}),
                           expected.reshaped({weights.rows(), 1})});
    const View expanded = expected.broadcast(weights.shape());
    run(queue_, op::Elementwise{ElementwiseOp::softmax_gradient, gradient, weights, expanded, gradient});
    scale(gradient);
    return gradient;
  }

  Queue& queue_;
  Gemm& gemm_;
  Index heads_;
  View query_, key_, value_;
  double scale_;
  Index tile_;
};

}  // namespace graphdepth::cuda
