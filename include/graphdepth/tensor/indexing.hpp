#pragma once

#include <algorithm>
#include <concepts>
#include <limits>

#include "graphdepth/tensor/axes.hpp"
#include "graphdepth/tensor/masks.hpp"

/// What `x[...]` does.
namespace graphdepth {

/// Python's `begin:end:step`. Negative limits count from the end, and limits beyond an axis stop at it.
struct Slice {
  Index begin = 0, end = std::numeric_limits<Index>::max(), step = 1;
};

namespace detail {

/// These apply one subscript to `axis`, and move `axis` on to the next.
inline View subscripted(const View& x, int& axis, Index position) { return selected(x, axis, position); }
inline View subscripted(const View& x, int& axis, const Slice& range) {
  const Index count = x.dim(axis);
  const auto limit = [&](Index value) { return std::clamp<Index>(value < 0 ? value + count : value, 0, count); };
  return x.sliced(axis++, limit(range.begin), std::max(limit(range.begin), limit(range.end)), range.step);
}

inline AnyTensor rows_at(const AnyTensor& x, const AnyTensor& index) {
  const bool is_mask = index.dtype() == DType::boolean || is_floating(index.dtype());
  const int used = is_mask ? index.rank() : 1;
  bool fits = used <= x.rank();
  for (int axis = 0; is_mask && fits && axis < used; ++axis) fits = index.dim(axis) == x.dim(axis);
  require(fits, "a subscript of shape ", index.shape(), " does not fit the leading axes of ", x.shape());
  const View picks = is_mask ? true_positions(index).view() : indices_of("subscript", index);
  Shape rows{x.shape().elements(0, used)};
  Shape result = picks.shape();
  for (int axis = used; axis < x.rank(); ++axis) {
    rows.push_back(x.dim(axis));
    result.push_back(x.dim(axis));
  }
  return reshape(gather(reshape(x, rows), 0, picks.reshaped({picks.size()})), result);
}

}  // namespace detail

/// A view. Each subscript is for the next axis: a number selects, and a `Slice` slices.
template <TensorLike X, class... Subscripts>
  requires(... && (std::integral<Subscripts> || std::same_as<Subscripts, Slice>))
X subscript(const X& x, const Subscripts&... subscripts) {
  require(sizeof...(subscripts) <= std::size_t(x.rank()), sizeof...(subscripts), " subscripts are too many for shape ",
          x.shape());
  return X(detail::subview(x, [=](View part) {
    int axis = 0;
    (..., (part = detail::subscripted(part, axis, subscripts)));
    return part;
  }));
}

/// A copy of the rows at integer indices, or where a mask over the leading axes is true. It is const so that
/// `x[mask] = 0`, which would change only the copy, does not compile.
template <TensorLike X>
const X subscript(const X& x, const AnyTensor& index) {  // NOLINT(readability-const-return-type)
  return X(detail::rows_at(x, index));
}

}  // namespace graphdepth
