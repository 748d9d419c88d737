#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <future>
#include <numeric>
#include <utility>
#include <vector>

#include "graphdepth/data/batch.hpp"
#include "graphdepth/data/dataset.hpp"
#include "graphdepth/data/transforms/framing.hpp"

namespace graphdepth {

struct LoaderOptions {
  Index batch_size = 8;  ///< An epoch's last batch may be smaller.
  std::uint64_t seed = 0;
  Augmentation augmentation{};
  int threads = 1;              ///< Batches prepared at once. It changes no result.
  Index shard = 0, shards = 1;  ///< This loader's part of each batch. Of a last batch it may be empty.
};

/// Shuffled and augmented batches without end, made in the background. A batch depends only on the seed and its
/// number, so a loader that starts at any number continues a run exactly.
class Loader {
 public:
  Loader(Dataset data, const InputSpec& spec, const LoaderOptions& options, Index first_batch = 0)
      : data_(std::move(data)), spec_(spec), options_(options), next_to_start_(first_batch) {
    require(data_.size() > 0, data_.name(), " has no samples to train on");
    require(options.batch_size > 0 && options.threads > 0 && first_batch >= 0, "a loader cannot start at batch ",
            first_batch, " with batches of ", options.batch_size, " and ", options.threads, " threads");
    require(options.shard >= 0 && options.shard < options.shards, "there is no shard ", options.shard, " of ",
            options.shards);
    for (int i = 0; i < options.threads; ++i) start_batch();
  }
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;
  ~Loader() = default;

  Index batches_per_epoch() const { return ceil_div(data_.size(), options_.batch_size); }

  /// Throws the error of any file in this batch that cannot be read.
  Batch next() {
    std::future<Batch> oldest = std::move(pending_.front());
    pending_.pop_front();
    oldest.wait();
    start_batch();
    return oldest.get();
  }

  /// The samples of any batch, over all shards.
  std::vector<Index> samples_of(Index batch) const {
    const std::vector<Index> order = shuffled(randomness_of(batch));
    const Index first = batch % batches_per_epoch() * options_.batch_size;
    return {order.begin() + first, order.begin() + std::min(first + options_.batch_size, data_.size())};
  }

 private:
  Random randomness_of(Index batch) const { return Random(options_.seed).fork(batch / batches_per_epoch()); }

  void start_batch() {
    const Index number = next_to_start_++;
    pending_.push_back(std::async(std::launch::async, &Loader::make_batch, this, number));
  }

  // std::shuffle differs between standard libraries.
  std::vector<Index> shuffled(Random random) const {
    std::vector<Index> order(data_.size());
    std::ranges::iota(order, 0);
    for (Index i = data_.size() - 1; i > 0; --i) std::swap(order[i], order[random.below(i + 1)]);
    return order;
  }

  Batch make_batch(Index number) const {
    const Random epoch = randomness_of(number);
    const std::vector<Index> all = samples_of(number);
    const auto start_of = [&](Index shard) { return all.begin() + ceil_div(std::ssize(all) * shard, options_.shards); };
    std::vector<Index> samples(start_of(options_.shard), start_of(options_.shard + 1));
    const Index pixels = spec_.lens.input.height * spec_.lens.input.width;
    const Index count = std::ssize(samples);
    Batch batch{std::move(samples), std::vector<float>(count * pixels * 3), std::vector<float>(count * pixels)};
    for (Index i = 0; i < count; ++i) {
      const Sample sample = data_.load(batch.samples[i]);
      const AugmentedView view(sample, spec_, options_.augmentation.draw(epoch.fork(batch.samples[i])));
      view.write_image(&batch.image[i * pixels * 3]);
      batch.valid_pixels += view.write_target(&batch.target[i * pixels]);
      batch.cameras.push_back(view.camera());
    }
    return batch;
  }

  Dataset data_;
  InputSpec spec_;
  LoaderOptions options_;
  Index next_to_start_;
  std::deque<std::future<Batch>> pending_;  // last, so that its threads end before what they read does
};

}  // namespace graphdepth
