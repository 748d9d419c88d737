#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <future>
#include <utility>
#include <vector>

#include "graphdepth/data/batch.hpp"
#include "graphdepth/data/camera_aware_sample.hpp"
#include "graphdepth/data/sampler.hpp"
#include "graphdepth/data/transforms/framing.hpp"

namespace graphdepth {

struct LoaderOptions {
  Index batch_size = 8;  ///< An epoch's last batch may be smaller.
  std::uint64_t seed = 0;
  Augmentation augmentation{};
  int threads = 1;              ///< Batches prepared at once. It changes no result.
  Index shard = 0, shards = 1;  ///< This loader's part of each batch. Of a last batch it may be empty.
  SizeMix sizes{1, 1, 1};
};

/// Shuffled and augmented batches without end, made in the background. A batch depends only on the seed and its
/// number, so a loader that starts at any number continues a run exactly.
class Loader {
 public:
  Loader(Dataset data, const InputSpec& spec, const LoaderOptions& options, Index first_batch = 0)
      : data_(std::move(data)),
        spec_(spec),
        options_(options),
        sampler_(data_, spec.lens, options.batch_size, options.seed, options.sizes),
        next_to_start_(first_batch) {
    require(data_.size() > 0, data_.name(), " has no samples to train on");
    require(options.batch_size > 0 && options.threads > 0 && first_batch >= 0, "a loader cannot start at batch ",
            first_batch, " with batches of ", options.batch_size, " and ", options.threads, " threads");
    require(options.shard >= 0 && options.shard < options.shards, "there is no shard ", options.shard, " of ",
            options.shards);
    require(
        spec.lens.rule == LensRule::rays || std::ranges::all_of(data_.sources(), &Source::is_metric), data_.name(),
        " has depth that is known only up to scale, which only a camera-aware model (LensRule::rays) can learn from");
    for (int i = 0; i < options.threads; ++i) start_batch();
  }
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;
  ~Loader() = default;

  Index batches_per_epoch() const { return sampler_.batches_per_epoch(); }

  /// Throws the error of any file in this batch that cannot be read.
  Batch next() {
    std::future<Batch> oldest = std::move(pending_.front());
    pending_.pop_front();
    oldest.wait();
    start_batch();
    return oldest.get();
  }

  /// The samples of any batch, over all shards.
  std::vector<Index> samples_of(Index batch) const { return sampler_.plan(batch).samples; }

 private:
  void start_batch() {
    const Index number = next_to_start_++;
    pending_.push_back(std::async(std::launch::async, &Loader::make_batch, this, number));
  }

  Batch make_batch(Index number) const {
    const auto [input, all] = sampler_.plan(number);
    const auto start_of = [&](Index shard) { return ceil_div(std::ssize(all) * shard, options_.shards); };
    const Index first = start_of(options_.shard);
    const Index count = start_of(options_.shard + 1) - first;
    const Index pixels = input.height * input.width;
    const bool camera_aware = spec_.lens.rule == LensRule::rays;
    Batch batch{.samples = {all.begin() + first, all.begin() + first + count},
                .image = std::vector<float>(count * pixels * 3),
                .target = std::vector<float>(count * pixels),
                .input = input,
                .sky = std::vector<float>(camera_aware ? count * pixels : 0)};
    for (Index i = 0; i < count; ++i) {
      const Sample sample = data_.load(batch.samples[i]);
      const Random random = sampler_.epoch_random(number).fork(
          sampler_.has_replacement() ? number * options_.batch_size + first + i : batch.samples[i]);
      if (camera_aware) {
        detail::CameraAwareSample(sample, data_.source(batch.samples[i]), spec_.lens, options_.augmentation, random)
            .write(batch, i, spec_.colours);
        continue;
      }
      const AugmentedView view(sample, spec_, options_.augmentation.draw(random));
      view.write_image(&batch.image[i * pixels * 3]);
      batch.valid_pixels += view.write_target(&batch.target[i * pixels]);
      batch.cameras.push_back(view.camera());
    }
    return batch;
  }

  Dataset data_;
  InputSpec spec_;
  LoaderOptions options_;
  Sampler sampler_;
  Index next_to_start_;
  std::deque<std::future<Batch>> pending_;  // last, so that its threads end before what they read does
};

}  // namespace graphdepth
