#pragma once

#include <utility>
#include <vector>

#include "graphdepth/distributed/communicator.hpp"
#include "graphdepth/distributed/gradient_hooks.hpp"
#include "graphdepth/tensor/elementwise.hpp"
#include "graphdepth/tensor/layout.hpp"

namespace graphdepth {

/// Sums a module's gradients over all ranks, in buckets that leave while the backward pass goes on. It also sums the
/// loss and averages the norms' statistics, so that every rank holds the same model.
class GradientExchange {
 public:
  static constexpr Index default_bucket_bytes = Index{16} << 20;

  /// It borrows `ranks`. Set the module's mode and freeze its parts first.
  GradientExchange(const Module& module, Communicator& ranks, Index bucket_bytes = default_bucket_bytes)
      : ranks_(&ranks), parameters_(module.parameters()), slots_(parameters_.size()) {
    const DType type = acc_type(module.dtype());
    // The backward pass meets the parameters in roughly the reverse of the order they were made in.
    for (std::size_t end = parameters_.size(); end > 0;) {
      std::size_t begin = end;
      Index values = 0;
      while (begin > 0 && values * size_of(type) < bucket_bytes) values += parameters_[--begin].value.size();
      const View all = View::allocate(module.device(), type, {values});
      for (std::size_t i = begin; i < end; ++i) {
        const AnyTensor& value = parameters_[i].value;
        slots_[i] = {all.sliced(0, values - value.size(), values).reshaped(value.shape()), buckets_.size()};
        values -= value.size();
      }
      buckets_.push_back({all, end - begin});
      end = begin;
    }
    // Frozen statistics must not drift with the rounding of a mean.
    for (const Parameter& tensor : module.state()) {
      if (!tensor.value.tracks_gradient() && module.scope(tensor.name).updates_statistics())
        statistics_.push_back(tensor.value);
    }
  }

  /// Call it before the step's last backward pass. Gradients of earlier passes are added in.
  void watch(const AnyTensor& loss) {
    detail::take_gradients_early(loss, parameters_, [this](std::size_t i, const View& gradient) { fill(i, gradient); });
  }

  /// Leaves the sums as the parameters' gradients, and returns that of `loss`. A rank with no samples calls only this.
  AnyTensor finish(const AnyTensor& loss) {
    for (std::size_t i = parameters_.size(); i-- > 0;) {
      if (!slots_[i].filled) fill(i, {});
    }
    std::vector<AnyTensor> parts{reshape(loss, {1})};
    for (const AnyTensor& statistic : statistics_) parts.push_back(reshape(statistic, {-1}));
    const AnyTensor sums = concat(parts, 0);
    ranks_->all_reduce_async(sums.view());
    ranks_->wait();

    const AnyTensor means = sums / double(ranks_->size());
    Index at = 1;
    for (const AnyTensor& statistic : statistics_) {
      statistic.copy_from(reshape(slice(means, 0, at, at + statistic.size()), statistic.shape()));
      at += statistic.size();
    }
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      const AnyTensor& value = parameters_[i].value;
      value.node()->gradient = cast(AnyTensor(slots_[i].values), value.dtype()).view();
      slots_[i].filled = false;
    }
    for (Bucket& bucket : buckets_) bucket.filled = 0;
    started_ = 0;
    return slice(sums, 0, 0, 1);
  }

 private:
  struct Slot {
    View values;
    std::size_t bucket = 0;
    bool filled = false;
  };
  struct Bucket {
    View values;
    std::size_t slots, filled = 0;
  };

  /// `latest` may be absent.
  void fill(std::size_t number, const View& latest) {
    using namespace detail;
    Slot& slot = slots_[number];
    View gradient = std::exchange(parameters_[number].value.node()->gradient, {});
    if (latest) accumulate(gradient, latest);
    launch(op::Copy{gradient ? gradient : zeros_like(slot.values, slot.values.shape()), slot.values});
    slot.filled = true;
    ++buckets_[slot.bucket].filled;
    // In one order on every rank, whichever bucket fills first.
    for (; started_ < buckets_.size() && buckets_[started_].filled == buckets_[started_].slots; ++started_) {
      ranks_->all_reduce_async(buckets_[started_].values);
    }
    ranks_->poll();
  }

  Communicator* ranks_;
  std::vector<Parameter> parameters_;
  std::vector<AnyTensor> statistics_;
  std::vector<Slot> slots_;
  std::vector<Bucket> buckets_;
  std::size_t started_ = 0;
};

}  // namespace graphdepth
