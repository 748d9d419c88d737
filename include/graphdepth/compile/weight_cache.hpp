#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "graphdepth/compile/trace.hpp"
#include "graphdepth/tensor/compute.hpp"

namespace graphdepth {

/// Convolution weights with their batch norms folded in, in the back end's own form. Programs for one device and
/// different input sizes share one of these. It takes the weights as fixed, and is not for several threads at once.
class PackedWeightCache {
 public:
  struct Filter {
    std::shared_ptr<const op::PackedWeights> prepared;
    View bias;
  };

  /// With `owns_weights` it frees each weight that it has prepared, which halves a predictor's memory. The model can
  /// then only be traced with this cache, and nothing but its convolution may read such a weight.
  explicit PackedWeightCache(bool owns_weights = false) : owns_weights_(owns_weights) {}

  /// `norm` may be null.
  [[gnu::noinline]] Filter get(Backend& backend, const op::Conv2d& conv, const op::BatchNorm* norm) {
    const Key key{conv.weight.storage()->created_version, conv.bias ? conv.bias.storage()->created_version : 0,
                  norm != nullptr ? norm->variance.storage()->created_version : 0};
    const bool shareable = detail::is_whole(conv.weight) && (!conv.bias || detail::is_whole(conv.bias));
    for (const Entry& entry : entries_) {
      if (shareable && entry.key == key && entry.shape == conv.weight.shape()) return entry.filter;
    }
    conv.weight.storage()->allocate();
    Filter filter = norm != nullptr ? fold(backend, conv, *norm) : Filter{backend.prepare(conv.weight), conv.bias};
    if (!shareable) return filter;
    if (owns_weights_) conv.weight.storage()->memory = nullptr;
    // A weight that the forward pass computes is a new one in each trace, and its entry goes when that trace does.
    std::erase_if(entries_, [](const Entry& entry) { return entry.source.expired(); });
    entries_.push_back({key, conv.weight.shape(), conv.weight.storage(), filter});
    return filter;
  }

 private:
  using Key = std::array<std::uint64_t, 3>;
  struct Entry {
    Key key;
    Shape shape;
    std::weak_ptr<Storage> source;
    Filter filter;
  };

  static Filter fold(Backend& backend, const op::Conv2d& conv, const op::BatchNorm& norm) {
    using namespace detail;
    const auto as = [](const View& view, DType type) { return view.dtype() == type ? view : copied(view, type); };
    const DType narrow = conv.weight.dtype();
    const View gain =
        map(ElementwiseOp::divide, norm.scale, map(ElementwiseOp::sqrt, scaled(norm.variance, 1, norm.epsilon)));
    const View centre =
        conv.bias ? map(ElementwiseOp::subtract, norm.mean, as(conv.bias, acc_type(narrow))) : norm.mean;
    const View weight =
        map(ElementwiseOp::multiply, as(conv.weight, acc_type(narrow)), gain.reshaped({gain.size(), 1, 1, 1}));
    return {backend.prepare(as(weight, narrow)),
            as(map(ElementwiseOp::subtract, norm.shift, map(ElementwiseOp::multiply, centre, gain)), narrow)};
  }

  bool owns_weights_;
  std::vector<Entry> entries_;
};

}  // namespace graphdepth
