#pragma once

#include <vector>

#include "graphdepth/tensor/axes.hpp"
#include "graphdepth/tensor/integers.hpp"

namespace graphdepth {

enum class PadMode : std::uint8_t { constant, reflect, replicate, circular };

namespace detail {

/// One margin of an axis that is `length` long when padded, and has its own `count` values from `first` on.
struct Margin {
  Index axis, first, count, length;
  bool is_after;

  Index size() const { return is_after ? length - first - count : first; }
  View in(const View& padded) const {
    return padded.sliced(axis, is_after ? first + count : 0, is_after ? length : first);
  }

  /// The values that it repeats.
  View source_in(const View& padded, PadMode mode) const {
    const Index run = mode == PadMode::replicate ? 1 : size();
    const Index skipped = mode == PadMode::reflect ? 1 : 0;
    require(run + skipped <= count, "pad: axis ", axis, " has ", count, " values, too few to pad it by ", size());
    const Index begin = first + (is_after != (mode == PadMode::circular) ? count - skipped - run : skipped);
    const View values = padded.sliced(axis, begin, begin + run);
    return mode == PadMode::reflect ? reversed(values, {axis}) : values;
  }
};

/// Each axis is padded in turn, so the corners come from the margins before.
struct Padding {
  std::vector<Margin> margins;

  /// `padded` without the margins from number `first` on, but those of `kept_axis`. Axes count from the end.
  View inside(View padded, std::size_t first, Index kept_axis = 0) const {
    for (std::size_t i = first; i < margins.size(); ++i) {
      const Margin& margin = margins[i];
      if (margin.axis != kept_axis && padded.dim(margin.axis) == margin.length)
        padded = padded.sliced(margin.axis, margin.first, margin.first + margin.count);
    }
    return padded;
  }
};

inline AnyTensor pad(AnyTensor x, const std::vector<Index>& sizes, PadMode mode, double value) {
  require(sizes.size() % 2 == 0 && std::ssize(sizes) / 2 <= x.rank(),
          "pad: wants two sizes for each of the last axes of ", x.shape(), " but got ", sizes.size());
  Shape shape = x.shape();
  Padding padding;
  for (Index i = 0; i < std::ssize(sizes); i += 2) {
    const Index axis = -1 - i / 2;
    const Index begin = std::max<Index>(-sizes[i], 0);
    const Index count = x.dim(axis) - begin + std::min<Index>(sizes[i + 1], 0);
    if (count != x.dim(axis)) {
      require(mode == PadMode::constant && count >= 0, "pad: cannot crop axis ", axis, " of ", x.shape(), " by ",
              sizes[i], " and ", sizes[i + 1], " in this mode");
      x = slice(x, axis, begin, begin + count);
    }
    shape[axis] += sizes[i] + sizes[i + 1];
    for (const bool is_after : {false, true}) {
      const Margin margin{axis, std::max<Index>(sizes[i], 0), count, shape[axis], is_after};
      if (margin.size() > 0) padding.margins.push_back(margin);
    }
  }
  const View y = output_like(x.view(), shape);
  launch(op::Copy{x.view(), padding.inside(y, 0)});
  const View constant = mode == PadMode::constant ? whole_like("pad", y, value) : View();
  for (std::size_t i = 0; i < padding.margins.size(); ++i) {
    const Margin& margin = padding.margins[i];
    const View done = padding.inside(y, i, margin.axis);
    const View target = margin.in(done);
    launch(op::Copy{(constant ? constant : margin.source_in(done, mode)).broadcast(target.shape()), target});
  }
  return record(AnyTensor(y), {x}, [padding, mode](const AnyTensor& dy) {
    if (mode == PadMode::constant) return padding.inside(dy.view(), 0);
    const View sums = copied(dy.view(), dy.dtype());
    for (std::size_t i = padding.margins.size(); i-- > 0;) {
      const Margin& margin = padding.margins[i];
      const View done = padding.inside(sums, i, margin.axis);
      const View source = margin.source_in(done, mode);
      launch(op::Elementwise{
          .function = ElementwiseOp::add, .a = source, .b = sum_to(margin.in(done), source.shape()), .y = source});
    }
    return padding.inside(sums, 0);
  });
}

}  // namespace detail

/// `sizes` come in pairs, before and after, from the last axis back. With a constant, a negative size crops.
template <TensorLike X>
X pad(const X& x, const std::vector<Index>& sizes, PadMode mode = PadMode::constant, double value = 0) {
  return X(detail::pad(x, sizes, mode, value));
}

}  // namespace graphdepth
