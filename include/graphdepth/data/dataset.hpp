#pragma once

#include <algorithm>
#include <filesystem>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "graphdepth/core/random.hpp"
#include "graphdepth/data/formats/folder.hpp"
#include "graphdepth/data/formats/list.hpp"
#include "graphdepth/data/ground_truth.hpp"
#include "graphdepth/data/split_folders.hpp"
#include "graphdepth/io/image.hpp"

namespace graphdepth {

/// Images with their ground-truth depth, read from the disk as they are asked for. Several threads may load at once.
/// Copies and subsets share the file names.
class Dataset {
 public:
  Dataset(std::string name, SampleIndex listing, DataOptions options = {})
      : name_(std::move(name)),
        index_(std::make_shared<const SampleIndex>(std::move(listing))),
        chosen_(index_->samples.size()),
        options_(std::move(options)) {
    if (options_.focal) options_.focal->check();
    std::ranges::iota(chosen_, 0);
  }

  /// A list file, a folder of pairs, or a data set as it is published. Of a folder that is split it takes the part for
  /// `options.purpose`.
  static Dataset open(const std::filesystem::path& path, const DataOptions& options = {}) {
    std::error_code ignored;
    if (!is_directory(path, ignored)) return {path, read_list(path, options.root, options.depth_root), options};
    const std::filesystem::path folder = split_folder(path, options.purpose);
    SampleIndex listing = read_folder(folder, options);
    // Everything in a held-out folder is held out, whatever its subfolders are called.
    if (folder == path || options.purpose == SplitKind::training) keep_split(listing, folder, options.purpose);
    return {folder, std::move(listing), options};
  }

  const std::string& name() const { return name_; }
  Index size() const { return std::ssize(chosen_); }
  const SampleFiles& files(Index index) const { return index_->samples[position(index)]; }
  /// All that the list or folder held, and what was left out of it.
  const SampleIndex& listing() const { return *index_; }
  const std::vector<std::filesystem::path>& unpaired() const { return index_->unpaired; }
  const DataOptions& options() const { return options_; }
  /// Null unless the sample is from a published set.
  const formats::DatasetFormat* format(Index index) const { return published_format(full_path(files(index).depth)); }

  /// Whether the depth's unit is its publisher's, and so beyond doubt.
  bool unit_is_known() const {
    const formats::DatasetFormat* published = format(0);
    return published != nullptr && published->unit_is_known && !options_.units_per_metre && !options_.focal_baseline;
  }

  Sample load(Index index) const {
    const SampleFiles& paths = files(index);
    const formats::DatasetFormat* published = format(index);
    require(!options_.focal_baseline || (published != nullptr && published->takes_focal_baseline), paths.depth,
            " is not WHU's stereo disparity; leave DataOptions::focal_baseline out");
    Sample sample{read_image(paths.image), {}};
    if (published != nullptr) {
      published->read(full_path(paths.image), full_path(paths.depth), options_, sample);
    } else {
      sample.depth = detail::read_own_depth(paths.depth, options_);
    }
    require(detail::has_same_aspect(sample.size(), {sample.depth.height, sample.depth.width}), ErrorCode::invalid_file,
            paths.depth, " is ", sample.depth.width, "x", sample.depth.height, " but the upright image ", paths.image,
            " is ", sample.image.width, "x", sample.image.height,
            "; depth may have another resolution, but must cover the same view");
    if (!paths.mask.empty()) detail::apply_mask(sample.depth, paths.mask);
    if (options_.focal) {
      sample.camera.focal = options_.focal->pixels(sample.size());
    } else if (paths.focal) {
      sample.camera.focal = formats::checked_focal(*paths.focal, sample.size(), text(name_, ", for ", paths.image));
    }
    return sample;
  }

  Dataset subset(std::vector<Index> indices) const {
    for (Index& index : indices) index = position(index);
    Dataset part = *this;
    part.chosen_ = std::move(indices);
    return part;
  }

  /// At most `max_count` samples from all over the data set.
  Dataset evenly_spaced(Index max_count) const {
    const Index count = std::min(size(), max_count);
    std::vector<Index> indices(count);
    for (Index i = 0; i < count; ++i) indices[i] = i * size() / count;
    return subset(std::move(indices));
  }

  /// Differs if the samples, their order or their units do, but not if the data set is moved.
  std::string fingerprint() const {
    Random hash(from_bits<std::uint64_t>(options_.units_per_metre.value_or(0)));
    if (options_.focal_baseline) {
      for (const double value : {*options_.focal_baseline, options_.disparity_offset})
        hash = hash.fork(from_bits<std::uint64_t>(value));
    }
    const auto last_part = [](const std::filesystem::path& path) { return path.filename(); };
    for (const Index index : chosen_) {
      const auto& [image, depth, focal, mask] = index_->samples[index];
      hash = hash.fork(from_bits<std::uint64_t>(focal.value_or(0)));
      for (const unsigned char letter : text(last_part(image), last_part(depth))) hash = hash.fork(letter);
    }
    return text("of ", size(), " samples (checksum ", hash.bits() >> 32, ")");
  }

 private:
  Index position(Index index) const {
    require(index >= 0 && index < size(), name_, " has ", size(), " samples, so there is no sample ", index);
    return chosen_[index];
  }

  std::string name_;
  std::shared_ptr<const SampleIndex> index_;
  std::vector<Index> chosen_;
  DataOptions options_;
};

}  // namespace graphdepth
