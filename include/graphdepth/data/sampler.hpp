#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <vector>

#include "graphdepth/data/dataset.hpp"
#include "graphdepth/models/lens.hpp"

namespace graphdepth {

/// What goes into one step.
struct BatchPlan {
  Size input;
  std::vector<Index> samples;
};

/// How often a camera-aware model trains at each `InputSize`.
using SizeMix = std::array<double, 3>;

/// Chooses each step's samples from the seed and the step's number alone.
///
/// One data set is shuffled for each epoch. Several sources are drawn from by their weights, with replacement, and a
/// scene of n frames counts as the root of n, since its frames are much alike. For a camera-aware model each step also
/// has its own size and aspect ratio, and prefers the sources that have that shape.
class Sampler {
 public:
  Sampler(const Dataset& data, const Lens& lens, Index batch_size, std::uint64_t seed, const SizeMix& sizes)
      : samples_(data.size()), batch_size_(batch_size), lens_(lens), seed_(seed), sizes_(sizes.begin(), sizes.end()) {
    if (samples_ == 0 || (data.sources().empty() && !mixes_shapes())) return;
    require(std::ranges::min(sizes) >= 0 && std::ranges::max(sizes) > 0, "the mix of sizes needs a positive weight");
    accumulate(sizes_);
    weigh(data);
  }

  Index batches_per_epoch() const { return ceil_div(samples_, batch_size_); }
  /// Whether a sample may come twice in one epoch.
  bool has_replacement() const { return !by_shape_.empty(); }

  /// The generator of this batch's epoch.
  Random epoch_random(Index batch) const { return Random(seed_).fork(batch / batches_per_epoch()); }

  BatchPlan plan(Index batch) const {
    if (!has_replacement()) return {lens_.input, shuffled_batch(batch)};
    Random random = Random(~seed_).fork(batch);
    const Index shape = draw(shapes_, random);
    BatchPlan plan{lens_.input, std::vector<Index>(batch_size_)};
    if (mixes_shapes()) plan.input = lens_.input_size_for(shapes[shape], InputSize(draw(sizes_, random)));
    for (Index& sample : plan.samples) sample = draw(by_shape_[shape], random);
    return plan;
  }

 private:
  static constexpr std::array<Size, 4> shapes{{{4, 3}, {3, 4}, {1, 2}, {5, 16}}};

  bool mixes_shapes() const { return lens_.rule == LensRule::rays; }

  static void accumulate(std::vector<double>& weights) {
    std::partial_sum(weights.begin(), weights.end(), weights.begin());
  }
  static Index draw(const std::vector<double>& cumulative, Random& random) {
    const auto found = std::ranges::upper_bound(cumulative, random.uniform() * cumulative.back());
    return std::min(found - cumulative.begin(), std::ssize(cumulative) - 1);
  }

  // std::shuffle differs between standard libraries.
  std::vector<Index> shuffled_batch(Index batch) const {
    Random random = epoch_random(batch);
    std::vector<Index> order(samples_);
    std::ranges::iota(order, 0);
    for (Index i = samples_ - 1; i > 0; --i) std::swap(order[i], order[random.below(i + 1)]);
    const Index first = batch % batches_per_epoch() * batch_size_;
    return {order.begin() + first, order.begin() + std::min(first + batch_size_, samples_)};
  }

  /// The fraction of a source's draws in each shape. It falls quickly with how much a crop to that shape loses.
  std::vector<double> affinities(const Dataset& data, Index sample) const {
    if (!mixes_shapes()) return {1};
    const Size image = read_image_info(data.files(sample).image).size;
    std::vector<double> fractions;
    for (const Size shape : shapes) {
      const double ratio = double(image.width * shape.height) / double(image.height * shape.width);
      fractions.push_back(std::pow(std::min(ratio, 1 / ratio), 4));
    }
    const double total = std::ranges::fold_left(fractions, 0.0, std::plus());
    for (double& fraction : fractions) fraction /= total;
    return fractions;
  }

  void weigh(const Dataset& data) {
    by_shape_.assign(mixes_shapes() ? shapes.size() : 1, std::vector<double>(samples_));
    for (const std::vector<Index>& members : data.indices_by_source()) {
      if (members.empty()) continue;
      std::map<std::string, double> frames;
      for (const Index sample : members) ++frames[data.files(sample).scene];
      double total = 0;
      for (const auto& [scene, count] : frames) total += std::sqrt(count);
      const std::vector<double> fractions = affinities(data, members[0]);
      for (const Index sample : members) {
        const double weight = data.source(sample).weight / total / std::sqrt(frames[data.files(sample).scene]);
        for (std::size_t shape = 0; shape < fractions.size(); ++shape)
          by_shape_[shape][sample] = weight * fractions[shape];
      }
    }
    for (std::vector<double>& weights : by_shape_) {
      accumulate(weights);
      shapes_.push_back(weights.back());
    }
    accumulate(shapes_);
  }

  Index samples_, batch_size_;
  Lens lens_;
  std::uint64_t seed_;
  // Cumulative weights.
  std::vector<double> sizes_, shapes_;
  std::vector<std::vector<double>> by_shape_;
};

}  // namespace graphdepth
