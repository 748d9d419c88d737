#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "graphdepth/tensor/elementwise.hpp"
#include "graphdepth/tensor/layout.hpp"
#include "graphdepth/util/lazy.hpp"

namespace graphdepth {

enum class Aggregation : std::uint8_t { sum, mean, max };

namespace detail {

/// Which rows of one tensor feed which rows of another: a sparse matrix. Messages along edges, a node's values on its
/// edges and pooling are all this. Copies share it.
class SparseMap {
 public:
  /// One end of every entry, among `count` rows.
  struct IndexArray {
    Index count;
    std::vector<std::int32_t> indices;

    /// Entry i is at row i.
    static IndexArray in_order(Index count) {
      IndexArray ends{count, std::vector<std::int32_t>(count)};
      std::iota(ends.indices.begin(), ends.indices.end(), 0);
      return ends;
    }
  };

  SparseMap(IndexArray targets, IndexArray sources)
      : targets_(std::make_shared<Side>(std::move(targets))), sources_(std::make_shared<Side>(std::move(sources))) {}

  SparseMap transposed() const { return {sources_, targets_}; }
  Index entries() const { return std::ssize(targets_->ends.indices); }
  Index sources() const { return sources_->ends.count; }

  /// x is [sources, heads, width] and the result [targets, heads, width]. `weights`, only for a sum, is undefined or
  /// [entries, heads] in the accumulator type.
  AnyTensor operator()(const AnyTensor& x, Aggregation how = Aggregation::sum, const AnyTensor& weights = {}) const {
    if (how == Aggregation::max) return maximum(x);
    return sum(x, how == Aggregation::mean ? inverse_degrees(x) : weights);
  }

 private:
  struct Side {
    explicit Side(IndexArray given) : ends(std::move(given)) {}

    IndexArray ends;
    Lazy<op::Csr> rows;
    Lazy<AnyTensor> degrees;  ///< Of each entry's target.
  };

  SparseMap(std::shared_ptr<const Side> targets, std::shared_ptr<const Side> sources)
      : targets_(std::move(targets)), sources_(std::move(sources)) {}

  std::vector<std::int32_t> counts() const {
    std::vector<std::int32_t> of_row(targets_->ends.count + 1);
    for (const std::int32_t row : targets_->ends.indices) ++of_row[row];
    return of_row;
  }

  /// A counting sort, which keeps each row's entries in order.
  op::Csr sorted(const Device& device) const {
    std::vector<std::int32_t> offsets = counts();
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    std::vector<std::int32_t> columns(entries());
    std::vector<std::int32_t> entry_ids(entries());
    for (Index entry = entries() - 1; entry >= 0; --entry) {
      const std::int32_t at = --offsets[targets_->ends.indices[entry]];
      columns[at] = sources_->ends.indices[entry];
      entry_ids[at] = std::int32_t(entry);
    }
    const auto placed = [&](const auto& values) {
      return uploaded(device, DType::int32, {std::ssize(values)}, values.data());
    };
    return {placed(offsets), placed(columns), placed(entry_ids)};
  }

  const op::Csr& rows(const Device& device) const {
    return targets_->rows.get([&] { return sorted(device); });
  }

  /// One over the degree of each entry's target. Scaling each term keeps a 16-bit sum from overflowing.
  AnyTensor inverse_degrees(const AnyTensor& x) const {
    const AnyTensor& degrees = targets_->degrees.get([&]() -> AnyTensor {
      const std::vector<std::int32_t> of_row = counts();
      const auto length = [&](Index entry) { return of_row[targets_->ends.indices[entry]]; };
      return Tensor<std::int32_t>::generate({entries(), 1}, length, x.device());
    });
    return broadcast_to(1 / cast(degrees, acc_type(x.dtype())), {entries(), x.dim(1)});
  }

  View gathered(Reduction reduction, const View& x, const View& weights) const {
    // The CPU's inference devices lack this kernel, and share their memory with the device that has it.
    const Device device = x.device().can_train() || !x.device().memory().is_host() ? x.device() : cpu_device();
    View y = output(device, x.dtype(), x.shape().with(0, targets_->ends.count));
    launch(op::Aggregate{reduction, rows(x.device()), x, weights, y});
    return y;
  }

  AnyTensor sum(const AnyTensor& x, const AnyTensor& weights) const {
    const View input = contiguous(x.view());
    const View factors = contiguous(weights.view());
    return record(AnyTensor(gathered(Reduction::sum, input, factors)), {x, weights},
                  [self = *this, factors, kept = needs_gradient(weights) ? input : View()](const AnyTensor& gradient,
                                                                                           Gradients& inputs) {
                    const View dy = contiguous(gradient.view());
                    if (inputs.wants(0)) inputs.add(0, self.transposed().gathered(Reduction::sum, dy, factors));
                    if (!inputs.wants(1)) return;
                    const View dweights = output_like(factors);
                    launch(op::Sddmm{self.rows(dy.device()), dy, kept, dweights});
                    inputs.add(1, dweights);
                  });
  }

  View sum_ties(const View& own, const View& other, const View& x) const {
    const auto flat = [](const View& view) {
      return view ? view.reshaped({view.dim(0), view.shape().elements(1)}) : view;
    };
    View y = output_like(own);
    launch(op::AggregateTies{rows(own.device()), flat(own), flat(other), flat(x), flat(y)});
    return y;
  }

  /// Ties share the gradient equally.
  AnyTensor maximum(const AnyTensor& x) const {
    const View input = contiguous(x.view());
    const View y = gathered(Reduction::max, input, {});
    return record(AnyTensor(y), {x}, [self = *this, input, y](const AnyTensor& dy) {
      return self.transposed().sum_ties(input, y, map(ElementwiseOp::divide, dy.view(), self.sum_ties(y, input, {})));
    });
  }

  std::shared_ptr<const Side> targets_, sources_;
};

}  // namespace detail
}  // namespace graphdepth
