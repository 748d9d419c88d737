#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "graphdepth/compile/trace.hpp"
#include "graphdepth/tensor/compute.hpp"

namespace graphdepth {

/// Convolution weights with their batch norms folded in, in the back end's own form. Programs for one device and
/// different input sizes share one of these. It packs again what has changed, and is not for several threads at once.
class PackedWeightCache {
 public:
  struct Packed {
    std::shared_ptr<const op::PackedWeights> weights;
    View bias;
  };
  /// A convolution's weight and bias, then a norm's mean, variance, scale and shift. All but the first may be absent.
  using Sources = std::array<View, 6>;

  /// With `owns_weights` it frees each weight that it has packed, which halves a predictor's memory. The model can
  /// then only be traced with this cache, until its weights are loaded again.
  explicit PackedWeightCache(bool owns_weights = false) : owns_weights_(owns_weights) {}

  /// `norm` may be null.
  static Sources sources_of(const op::Conv2d& conv, const op::BatchNorm* norm) {
    if (norm == nullptr) return {conv.weight, conv.bias};
    return {conv.weight, conv.bias, norm->mean, norm->variance, norm->scale, norm->shift};
  }

  void clear() { entries_.clear(); }

  /// Weights of float32 are packed as `float32_as`. `is_only_use` says that no other call of the trace reads them.
  [[gnu::cold]] Packed get(Backend& backend, const Sources& sources, double epsilon, DType float32_as,
                           bool is_only_use) {
    const DType type = sources[0].dtype() == DType::float32 ? float32_as : sources[0].dtype();
    if (sources[2]) return find_or_pack(backend, sources, epsilon, type, is_only_use);
    // The bias is no part of the key: one that each trace computes anew must still find a weight that has been freed.
    // It is a copy, so that a program does not keep alive a tensor that a function has replaced.
    return {find_or_pack(backend, {sources[0]}, 0, type, is_only_use).weights,
            sources[1] ? detail::copied(sources[1], type) : View()};
  }

 private:
  [[gnu::cold]] Packed find_or_pack(Backend& backend, const Sources& sources, double epsilon, DType type,
                                    bool is_only_use) {
    const View& weight = sources[0];
    if (weight.storage()->load) detail::ensure_values(weight);
    // A weight that the forward pass computes is a new one in each trace, and its entry goes when that trace does.
    std::erase_if(entries_, [](const Entry& entry) { return entry.weight.expired(); });
    const Key key = key_of(sources, epsilon, type);
    const auto found = std::ranges::find(entries_, key, &Entry::key);
    if (found != entries_.end() && found->version == version_of(sources)) return found->packed;
    if (found != entries_.end()) entries_.erase(found);

    detail::ensure_values(weight);
    Packed packed =
        sources[2] ? fold(backend, sources, epsilon, type) : Packed{pack_weights(backend, as(weight, type)), {}};
    if (!std::ranges::all_of(sources, [](const View& view) { return !view || detail::covers_storage(view); }))
      return packed;
    if (owns_weights_ && is_only_use) weight.storage()->memory = nullptr;
    entries_.push_back({key, version_of(sources), weight.storage(), packed});
    return packed;
  }

  struct Key {
    std::array<std::uint64_t, 6> storages;  ///< Their creation versions, which unlike addresses are never reused.
    std::array<Index, 6> sizes;             ///< A slice must not match the whole.
    Shape shape;
    double epsilon;
    DType type;
    bool operator==(const Key&) const = default;
  };
  struct Entry {
    Key key;
    std::uint64_t version;
    std::weak_ptr<Storage> weight;
    Packed packed;
  };

  static Key key_of(const Sources& sources, double epsilon, DType type) {
    Key key{.storages = {}, .sizes = {}, .shape = sources[0].shape(), .epsilon = epsilon, .type = type};
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (!sources[i]) continue;
      key.storages[i] = sources[i].storage()->created_version;
      key.sizes[i] = sources[i].size();
    }
    return key;
  }

  /// Of the latest write to any of them.
  static std::uint64_t version_of(const Sources& sources) {
    std::uint64_t latest = 0;
    for (const View& source : sources) latest = source ? std::max(latest, source.storage()->version) : latest;
    return latest;
  }

  static View as(const View& view, DType type) { return view.dtype() == type ? view : detail::copied(view, type); }

  static Packed fold(Backend& backend, const Sources& sources, double epsilon, DType type) {
    using namespace detail;
    const auto& [weight, bias, mean, variance, scale, shift] = sources;
    const View gain = map(ElementwiseOp::divide, scale, map(ElementwiseOp::sqrt, scaled(variance, 1, epsilon)));
    const View centre = bias ? map(ElementwiseOp::subtract, mean, as(bias, acc_type(type))) : mean;
    const View folded = map(ElementwiseOp::multiply, as(weight, acc_type(type)), gain.reshaped({gain.size(), 1, 1, 1}));
    return {pack_weights(backend, as(folded, type)),
            as(map(ElementwiseOp::subtract, shift, map(ElementwiseOp::multiply, centre, gain)), type)};
  }

  bool owns_weights_;
  std::vector<Entry> entries_;
};

}  // namespace graphdepth
