#pragma once

#include "graphdepth/tensor/autograd.hpp"

namespace graphdepth {
namespace detail {

[[gnu::noinline]] inline AnyTensor attention(const AnyTensor& query, const AnyTensor& key, const AnyTensor& value,
                                             Index heads) {
  check_types("attention", query, key);
  check_types("attention", query, value);
  require(query.rank() == 3 && key.rank() == 3 && key.shape() == value.shape() && query.size() > 0 && key.size() > 0 &&
              key.shape().with(1, query.dim(1)) == query.shape(),
          "attention: wants [batch, queries, channels] and twice [batch, keys, channels] but got ", query.shape(), ", ",
          key.shape(), " and ", value.shape());
  require(heads > 0 && query.dim(2) % heads == 0, "attention: ", query.dim(2), " channels do not split into ", heads,
          " heads");
  const View q = contiguous(query.view());
  const View k = contiguous(key.view());
  const View v = contiguous(value.view());
  const View y = output_like(q);
  const bool trains = needs_gradient(query) || needs_gradient(key) || needs_gradient(value);
  const View logsumexp = trains ? output(q.device(), acc_type(q.dtype()), {q.dim(0), heads, q.dim(1)}) : View();
  launch(op::Attention{q, k, v, y, heads, logsumexp});
  return record(AnyTensor(y), {query, key, value}, [=](const AnyTensor& dy, Gradients& inputs) {
    const op::AttentionGradient call{.dy = contiguous(dy.view()),
                                     .query = q,
                                     .key = k,
                                     .value = v,
                                     .dquery = output_like(q),
                                     .dkey = output_like(k),
                                     .dvalue = output_like(v),
                                     .heads = heads,
                                     .y = y,
                                     .logsumexp = logsumexp};
    launch(call);
    inputs.add(0, call.dquery);
    inputs.add(1, call.dkey);
    inputs.add(2, call.dvalue);
  });
}

}  // namespace detail

/// Multi-head scaled dot-product attention, in memory that grows linearly with the tokens. `query` is [batch, queries,
/// channels], `key` and `value` are [batch, keys, channels], and each head has an equal run of the channels.
template <TensorLike X>
X attention(const X& query, const AnyTensor& key, const AnyTensor& value, Index heads) {
  return X(detail::attention(query, key, value, heads));
}

}  // namespace graphdepth
