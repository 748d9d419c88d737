#pragma once

#include <vector>

#include "graphdepth/tensor/axes.hpp"

namespace graphdepth {

enum class PadMode : std::uint8_t { constant, reflect, replicate, circular };

namespace detail {

/// The `size` > 0 values that go before or after `x` along `axis`.
inline AnyTensor margin_of(const AnyTensor& x, Index axis, Index size, bool after, PadMode mode) {
  const Index count = x.dim(axis);
  const Index available = mode == PadMode::reflect ? count - 1 : count;
  require(mode == PadMode::replicate ? count > 0 : size <= available, "pad: axis ", axis, " of ", x.shape(),
          " is too short to give ", size, " values");
  const auto run = [&](Index begin, Index length) { return slice(x, axis, begin, begin + length); };
  if (mode == PadMode::replicate) return broadcast_to(run(after ? count - 1 : 0, 1), x.shape().with(axis, size));
  if (mode == PadMode::reflect) return flip(run(after ? count - 1 - size : 1, size), axis);
  return run(after ? 0 : count - size, size);
}

inline AnyTensor pad(AnyTensor x, const std::vector<Index>& sizes, PadMode mode, double value) {
  require(sizes.size() % 2 == 0 && std::ssize(sizes) / 2 <= x.rank(),
          "pad: wants two sizes for each of the last axes of ", x.shape(), " but got ", sizes.size());
  const AnyTensor whole = x;
  for (Index i = 0; i < std::ssize(sizes); i += 2) {
    const Index axis = -1 - i / 2;
    const Index before = sizes[i];
    const Index after = sizes[i + 1];
    if (before < 0 || after < 0) {
      const Index end = x.dim(axis) + std::min<Index>(after, 0);
      require(mode == PadMode::constant && end + std::min<Index>(before, 0) >= 0, "pad: cannot crop axis ", axis,
              " of ", x.shape(), " by ", before, " and ", after, " in this mode");
      x = slice(x, axis, std::max<Index>(-before, 0), end);
    }
    if (before <= 0 && after <= 0) continue;
    const auto margin = [&](Index size, bool is_after) {
      if (mode != PadMode::constant && size > 0) return margin_of(x, axis, size, is_after, mode);
      const View constant = filled(x.device(), x.dtype(), {}, value);
      return AnyTensor(constant.broadcast(x.shape().with(axis, std::max<Index>(size, 0))));
    };
    x = graphdepth::concat({margin(before, false), x, margin(after, true)}, axis);
  }
  return x.view().storage() == whole.view().storage() ? clone(x) : x;
}

}  // namespace detail

/// `sizes` come in pairs, before and after, from the last axis back. With a constant, a negative size crops.
template <TensorLike X>
X pad(const X& x, const std::vector<Index>& sizes, PadMode mode = PadMode::constant, double value = 0) {
  return X(detail::pad(x, sizes, mode, value));
}

}  // namespace graphdepth
